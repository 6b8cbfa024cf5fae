#include "io/source/dates.h"

#include <algorithm>
#include <chrono>
#include <span>

#include "base/measure.h"
#include "io/source/characters.h"

namespace coppice {
namespace {

constexpr std::array<std::string_view, 12> months = {"january",   "february", "march",    "april",
                                                     "may",       "june",     "july",     "august",
                                                     "september", "october",  "november", "december"};
constexpr std::array<std::string_view, 7> weekdays = {"monday", "tuesday",  "wednesday", "thursday",
                                                      "friday", "saturday", "sunday"};

struct Moment {
  int year = 1970;
  int month = 1;
  int day = 1;
  int day_of_year = 1;
  int hour = 0;
  int minute = 0;
  int second = 0;
  int nanoseconds = 0;
  int zone_minutes = 0;
  std::optional<bool> after_noon;

  std::optional<double> days() const {
    const std::chrono::year in_year(year);
    if (month > 12 || day > 31 || minute > 59 || second > 60) return std::nullopt;
    if (day_of_year < 1 || day_of_year > (in_year.is_leap() ? 366 : 365)) return std::nullopt;
    if (after_noon ? hour > 12 : hour > 23) return std::nullopt;
    const std::chrono::year_month_day date = in_year / month / day;
    if (!date.ok()) return std::nullopt;
    const int64_t whole_days = std::chrono::sys_days(date).time_since_epoch().count() + day_of_year - 1;
    const int hours = after_noon ? hour % 12 + (*after_noon ? 12 : 0) : hour;
    const int64_t seconds = ((whole_days * 24 + hours) * 60 + minute - zone_minutes) * 60 + second;
    // As days_of has it for the whole instant, whose nanoseconds may not fit 64 bits.
    constexpr int64_t per_day = ticks_per_day(TimeUnit::second);
    const int64_t rest = (seconds % per_day + per_day) % per_day;
    const int64_t days_before = (seconds - rest) / per_day;
    return static_cast<double>(days_before) +
           days_of(rest * 1'000'000'000 + nanoseconds, TimeUnit::nanosecond);
  }
};

int full_year(int two_digits) { return two_digits + (two_digits < 69 ? 2000 : 1900); }  // as POSIX has it

// Each function takes what it names from the front of the text, and says whether it was there.
class DateText {
 public:
  explicit DateText(std::string_view text) : rest_(text) {}

  std::string_view rest() const { return rest_; }
  bool take(std::string_view text) { return take_prefix(rest_, text); }

  bool take_spaces() {
    const size_t before = rest_.size();
    while (take(" ") || take(no_break_space) || take("\u202F")) continue;
    return rest_.size() < before;
  }

  int take_digits(int most, int& value) {  // returns how many
    int count = 0;
    for (value = 0; count < most && !rest_.empty() && is_ascii_digit(rest_[0]); ++count) {
      value = value * 10 + (rest_[0] - '0');
      rest_.remove_prefix(1);
    }
    return count;
  }

  bool take_word(std::string_view word) {
    if (!equals_in_any_case(rest_.substr(0, word.size()), word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  // In full or by its first three letters. `number` counts from 1.
  bool take_name(std::span<const std::string_view> names, int& number) {
    if (rest_.empty() || !is_ascii_letter(rest_[0])) return false;
    for (number = 1; number <= std::ssize(names); ++number) {
      const std::string_view name = names[number - 1];
      if (take_word(name) || (name == "september" && take_word("sept")) || take_word(name.substr(0, 3))) {
        return true;
      }
    }
    return false;
  }

  bool take_fraction(Moment& moment) {
    const int count = take_digits(9, moment.nanoseconds);
    for (int place = count; place < 9; ++place) moment.nanoseconds *= 10;
    int digits = 0;
    while (take_digits(9, digits) > 0) continue;
    return count > 0;
  }

  bool take_half_day(Moment& moment) {
    if (take_word("am") || take_word("a.m.")) moment.after_noon = false;
    if (!moment.after_noon && (take_word("pm") || take_word("p.m."))) moment.after_noon = true;
    return moment.after_noon.has_value();
  }

  bool take_zone(Moment& moment) {
    const bool is_named = take("Z") || take("UTC") || take("GMT");
    const bool is_west = take("-");
    if (!is_west && !take("+")) return is_named;
    int hours = 0;
    int minutes = 0;
    if (take_digits(2, hours) == 0) return false;
    take(":");
    if (take_digits(2, minutes) == 1 || hours > 14 || minutes > 59) return false;
    moment.zone_minutes = (hours * 60 + minutes) * (is_west ? -1 : 1);
    return true;
  }

  // A time of day, which must end the text.
  bool take_time(Moment& moment) {
    if (take_digits(2, moment.hour) == 0 || !take(":") || take_digits(2, moment.minute) != 2) return false;
    if (take(":")) {
      if (take_digits(2, moment.second) != 2) return false;
      if ((take(".") || take(",")) && !take_fraction(moment)) return false;
    }
    take_spaces();
    if (!rest_.empty() && take_half_day(moment)) take_spaces();
    return rest_.empty() || (take_zone(moment) && rest_.empty());
  }

  // The whole of what is left: nothing, or a time of day.
  bool take_ending(Moment& moment) {
    if (rest_.empty()) return true;
    const bool has_comma = take(",");
    return (take_spaces() || has_comma || take("T") || take(":")) && take_time(moment);
  }

 private:
  std::string_view rest_;
};

// One of the day, the month and the year.
struct DatePart {
  int value = 0;
  int digits = 0;  // none for a month's name
  char after = 0;  // the mark between it and the next part

  bool is_name() const { return digits == 0; }
  bool is_short() const { return digits == 1 || digits == 2; }
  bool is_year() const { return digits == 2 || digits == 4; }
  int year() const { return digits == 2 ? full_year(value) : value; }
};

bool take_part(DateText& text, DatePart& part) {
  part.digits = text.take_digits(5, part.value);
  if (part.digits == 0) return text.take_name(months, part.value);
  for (const std::string_view ordinal : {"st", "nd", "rd", "th"}) {
    if (text.take(ordinal)) break;
  }
  return true;
}

void take_mark(DateText& text, DatePart& part) {
  for (const std::string_view mark : {"-", "/", ".", ","}) {
    if (!text.take(mark)) continue;
    part.after = mark[0];
    break;
  }
  text.take_spaces();
}

DateReadings in_every_order(std::optional<double> days) { return {days, days, days}; }

std::optional<double> days_of(Moment moment, const DatePart& year, const DatePart& month,
                              const DatePart& day) {
  if (!year.is_year() || !(month.is_short() || month.is_name()) || !day.is_short()) return std::nullopt;
  moment.year = year.year();
  moment.month = month.value;
  moment.day = day.value;
  return moment.days();
}

// 2024-03, 03/2024 and March 2024.
std::optional<double> first_of_month(const DatePart& a, const DatePart& b) {
  const DatePart first{1, 1};
  if (a.digits == 4 && a.after == '-' && b.digits != 1) return days_of({}, a, b, first);
  return b.digits == 4 && (a.is_name() || a.after == '/') ? days_of({}, b, a, first) : std::nullopt;
}

DateReadings readings_of(const Moment& time, const DatePart& a, const DatePart& b, const DatePart& c) {
  if (a.is_name()) return in_every_order(days_of(time, c, a, b));
  if (b.is_name()) return in_every_order(a.digits == 4 ? days_of(time, a, b, c) : days_of(time, c, b, a));
  if (a.after != b.after || a.after == 0 || a.after == ',') return {};
  if (a.digits == 4) return in_every_order(days_of(time, a, b, c));
  // 1.2.10 is rather a version.
  if (c.digits == 2 && a.after != '/' && (a.digits != 2 || b.digits != 2)) return {};
  return {days_of(time, c, b, a), days_of(time, c, a, b), days_of(time, a, b, c)};
}

bool take_format(DateText& text, std::string_view format, Moment& moment);

bool take_directive(DateText& text, char directive, Moment& moment) {
  int unused = 0;
  switch (directive) {
    case 'Y':
      return text.take_digits(4, moment.year) == 4;
    case 'y':
      if (text.take_digits(2, moment.year) != 2) return false;
      moment.year = full_year(moment.year);
      return true;
    case 'm':
      return text.take_digits(2, moment.month) > 0;
    case 'b':
    case 'B':
      return text.take_name(months, moment.month);
    case 'd':
    case 'e':
      return text.take_digits(2, moment.day) > 0;
    case 'j':
      return text.take_digits(3, moment.day_of_year) > 0;
    case 'a':
    case 'A':
      return text.take_name(weekdays, unused);
    case 'H':
    case 'I':
      return text.take_digits(2, moment.hour) > 0;
    case 'M':
      return text.take_digits(2, moment.minute) > 0;
    case 'S':
      return text.take_digits(2, moment.second) > 0;
    case 'f':
      return text.take_fraction(moment);
    case 'p':
      return text.take_half_day(moment);
    case 'z':
    case 'Z':
      return text.take_zone(moment);
    case 'F':
      return take_format(text, "%Y-%m-%d", moment);
    case 'T':
      return take_format(text, "%H:%M:%S", moment);
    default:
      return text.take("%");
  }
}

bool take_format(DateText& text, std::string_view format, Moment& moment) {
  for (size_t at = 0; at < format.size(); ++at) {
    if (format[at] == ' ') {
      text.take_spaces();
    } else if (format[at] == '%' && at + 1 < format.size()) {
      if (!take_directive(text, format[++at], moment)) return false;
    } else if (!text.take(format.substr(at, 1))) {
      return false;
    }
  }
  return true;
}

}  // namespace

DateReadings parse_date(std::string_view text) {
  Moment time;
  if (DateText(text).take_time(time)) return in_every_order(time.days());
  time = {};

  DateText date(text);
  DatePart weekday;
  if (date.take_name(weekdays, weekday.value)) take_mark(date, weekday);
  std::array<DatePart, 3> parts;
  if (!take_part(date, parts[0])) return {};
  take_mark(date, parts[0]);
  if (!take_part(date, parts[1])) return {};
  if (date.rest().empty()) return in_every_order(first_of_month(parts[0], parts[1]));
  take_mark(date, parts[1]);
  if (!take_part(date, parts[2]) || !date.take_ending(time)) return {};
  return readings_of(time, parts[0], parts[1], parts[2]);
}

std::optional<double> parse_date(std::string_view text, std::string_view format) {
  DateText date(text);
  Moment moment;
  return take_format(date, format, moment) && date.rest().empty() ? moment.days() : std::nullopt;
}

bool is_time_of_day(std::string_view text) {
  Moment time;
  return DateText(text).take_time(time);
}

bool is_format_of_times(std::string_view format) {
  return std::ranges::none_of(std::string_view("YymbBdejF"), [&](char directive) {
    return format.find(std::string{'%', directive}) != std::string_view::npos;
  });
}

std::string unknown_date_directive(std::string_view format) {
  constexpr std::string_view known = "YymbBdejaAHIMSfpzZFT%";
  for (size_t at = format.find('%'); at != std::string_view::npos; at = format.find('%', at + 2)) {
    if (at + 1 == format.size() || known.find(format[at + 1]) == std::string_view::npos) {
      return std::string(format.substr(at, 2));
    }
  }
  return "";
}

}  // namespace coppice
