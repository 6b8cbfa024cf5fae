#include "base/time_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <chrono>

namespace coppice {
namespace {

constexpr std::int64_t seconds_per_day = ticks_per_day(TimeUnit::second);

int fraction_digits(TimeUnit unit) { return 3 * std::max(static_cast<int>(unit) - 1, 0); }

// Each function takes what it names from the front of the text, and says whether it was there.
struct TimeReader {
  bool take(std::string_view word) {
    const bool is_there = rest.starts_with(word);
    if (is_there) rest.remove_prefix(word.size());
    return is_there;
  }

  bool take_number(int& number, std::string_view after) {
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), number);
    rest = {end, rest.end()};
    return error == std::errc() && take(after);
  }

  bool take_date() {
    int year = 0;
    int month = 0;
    if (!take_number(year, "-") || !take_number(month, "-") || !take_number(days, "")) return false;
    days = static_cast<int>(
        std::chrono::sys_days(std::chrono::year(year) / month / days).time_since_epoch().count());
    return true;
  }

  bool take_clock(std::string_view after_hours = ":", std::string_view after_minutes = ":") {
    if (!take_number(hours, after_hours) || !take_number(minutes, after_minutes) || !take_number(seconds, ""))
      return false;
    if (take(".")) fraction = rest.substr(0, rest.find_first_not_of("0123456789"));
    return take(fraction);
  }

  bool take_duration() {
    if (take("P")) return take_number(days, "DT") && take_clock("H", "M") && take("S");
    return take_number(days, " days") && (rest.empty() || ((take(" +") || take(" ")) && take_clock()));
  }

  std::string_view rest;
  int days = 0;
  int hours = 0;
  int minutes = 0;
  int seconds = 0;
  std::string_view fraction;
};

}  // namespace

std::string time_text(std::int64_t ticks, Measure measure) {
  const std::int64_t per_day = ticks_per_day(measure.unit);
  const std::int64_t days = ticks / per_day - (ticks % per_day < 0 ? 1 : 0);
  const std::int64_t rest = (ticks % per_day + per_day) % per_day;
  const std::int64_t per_second = std::max<std::int64_t>(per_day / seconds_per_day, 1);
  const std::chrono::hh_mm_ss clock(std::chrono::seconds(rest / per_second));
  const auto hours = clock.hours().count();
  const auto minutes = clock.minutes().count();
  const auto seconds = clock.seconds().count();
  const std::string fraction =
      per_second == 1 ? "" : fmt::format(".{:0{}}", rest % per_second, fraction_digits(measure.unit));
  if (measure.quantity == Quantity::duration) {
    return fmt::format("P{}DT{}H{}M{}{}S", days, hours, minutes, seconds,
                       rest % per_second == 0 ? "" : fraction);
  }
  std::string time = fmt::format("{:02}:{:02}:{:02}{}", hours, minutes, seconds, fraction);
  if (measure.quantity == Quantity::time) return time;
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days))};
  std::string day =
      fmt::format("{:04}-{:02}-{:02}", int{date.year()}, unsigned{date.month()}, unsigned{date.day()});
  return measure.unit == TimeUnit::day ? day : fmt::format("{} {}{}", day, time, measure.has_zone ? "Z" : "");
}

std::optional<std::int64_t> parse_ticks(const std::string& text, Measure measure) {
  TimeReader time{text};
  const bool is_read = measure.quantity == Quantity::duration ? time.take_duration()
                       : measure.quantity == Quantity::time
                           ? time.take_clock()
                           : time.take_date() && (!time.take(" ") || time.take_clock());
  time.take("Z");
  if (!is_read || !time.rest.empty()) return std::nullopt;

  __int128_t ticks = time.days;
  if (measure.unit != TimeUnit::day)
    ticks = ((ticks * 24 + time.hours) * 60 + time.minutes) * 60 + time.seconds;
  for (int digit = 0; digit < fraction_digits(measure.unit); ++digit) {
    ticks = ticks * 10 + (digit < std::ssize(time.fraction) ? time.fraction[digit] - '0' : 0);
  }
  const auto narrow = static_cast<std::int64_t>(ticks);
  return narrow == ticks ? std::optional(narrow) : std::nullopt;
}

}  // namespace coppice
