#include "generate/loans.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "generate/draws.h"
#include "kernels/api/arithmetic.h"

namespace coppice {
namespace {

using namespace std::string_view_literals;

// A loan's key gives one stream of draws for each of these.
enum Stream : uint8_t { length_stream, terms_stream, paperwork_stream, history_stream };

struct Bank {
  std::string_view name;
  std::string_view short_name;
};

constexpr std::array<Bank, 9> banks = {{{"ALDER NATIONAL BANK, N.A.", "Alder"},
                                        {"ALDER NATIONAL BANK, NATIONAL ASSOCIATION", "Alder"},
                                        {"BIRCH HOME LOANS, INC.", "Birch"},
                                        {"HAZEL & ROWAN MORTGAGE, LLC", "Hazel"},
                                        {"HORNBEAM SAVINGS BANK, FSB", "Hornbeam"},
                                        {"O'LARCH FUNDING CORPORATION", "Larch"},
                                        {"WILLOW TRUST (USA), D/B/A SALLOW LENDING", "Willow"},
                                        {"YEW CREDIT UNION", "Yew"},
                                        {"OTHER", "OTHER"}}};
constexpr std::array states = {"CA", "CA", "TX", "FL", "NY", "IL", "MA", "NJ", "OH", "WA", "AZ", "PR"};

// What the two files share. Months count from January of year 0.
struct Terms {
  explicit Terms(const Loan& loan) {
    Draws draws(derive_key(loan.key, terms_stream));
    first_month = loan.quarter * 3 + draws.below(3);
    months = draws.among(std::array{360, 360, 360, 180, 240});
    balance = 1000 * (40 + draws.below(380));
    credit_score = std::clamp(static_cast<int>(725 + 55 * draws.bell()), 450, 850);
    loan_to_value = std::clamp(static_cast<int>(73 + 15 * draws.bell()), 10, 97);
    debt_to_income = std::clamp(static_cast<int>(34 + 11 * draws.bell()), 1, 64);
    rate = std::round(8 * (5.5 + (725 - credit_score) / 150.0 + 0.8 * draws.bell())) / 8;
    is_investment = draws.chance(0.1);
    bank = draws.among(banks).name;
  }

  // Of falling behind in a month.
  double risk() const {
    return sigmoid(-4.8 + (725 - credit_score) / 50.0 + (loan_to_value - 73) / 30.0 +
                   (debt_to_income - 34) / 25.0 + (is_investment ? 0.5 : 0));
  }

  int first_month;
  int months;
  int balance;
  int credit_score;
  int loan_to_value;
  int debt_to_income;
  double rate;
  bool is_investment;
  std::string_view bank;
};

// Writes fields in the order of the calls.
class Line {
 public:
  Line(std::string& text, int64_t loan_id) : text_(text) { text_ += std::to_string(loan_id); }

  template <class... Values>
  void add_if(bool is_there, fmt::format_string<Values...> format, Values&&... values) {
    text_ += '|';
    if (is_there) fmt::format_to(std::back_inserter(text_), format, std::forward<Values>(values)...);
  }

  template <class Value>
  void add(const Value& value) {
    add_if(true, "{}", value);
  }

  void add_month(int month, bool is_there = true) {
    add_if(is_there, "{:02}/{}", month % 12 + 1, month / 12);
  }
  void add_day(int month, bool is_there = true) {
    add_if(is_there, "{:02}/01/{}", month % 12 + 1, month / 12);
  }
  void add_blanks(size_t count) { text_.append(count, '|'); }
  void end() { text_ += '\n'; }

 private:
  std::string& text_;
};

struct Report {
  int age = 0;
  int months_behind = 0;
  double balance = 0;
  bool is_modified = false;
  bool is_closed = false;

  bool is_foreclosed() const { return is_closed && months_behind >= 4; }
};

void add_status(const Report& report, Draws& draws, Line& line) {
  if (report.is_closed || draws.chance(0.004)) {
    line.add(draws.among(std::array{"-1", "-1", "-2", "X", ""}));
  } else {
    line.add(report.months_behind);
  }
}

// Columns 13 to 30.
void add_closing(const Terms& terms, const Report& report, Draws& draws, Line& line) {
  if (!report.is_closed) return line.add_blanks(18);
  const int month = terms.first_month + report.age;
  line.add(report.is_foreclosed() ? draws.among(std::array{"03", "09"}) : "01");
  line.add_month(month);
  if (!report.is_foreclosed()) return line.add_blanks(16);
  line.add_day(month - report.months_behind);
  line.add_day(month);
  line.add_day(month + draws.below(9));
  for (const double share : {0.03, 0.03, 0.005, 0.01, 0.03, 0.9, 0.2, 0.1, 0.02}) {
    const bool is_there = draws.chance(0.7);
    line.add_if(is_there, "{:.2f}", terms.balance * share * draws.unit());
  }
  line.add_if(report.is_modified, "0.0");
  line.add_blanks(1);
  line.add(draws.among(std::array{"N", "N", "Y"}));
  line.add_blanks(1);
}

void advance(const Terms& terms, double risk, Draws& draws, Report& report) {
  report.age += draws.chance(0.01) ? 2 : 1;  // a month may go unreported
  if (report.months_behind == 0) {
    report.balance = std::max(1.0, report.balance - 0.6 * terms.balance / terms.months);
    report.months_behind = draws.chance(risk) ? 1 : 0;
  } else if (draws.chance(report.months_behind < 3 ? 0.5 : 0.12)) {
    report.is_modified = report.is_modified || report.months_behind >= 4;
    report.months_behind = 0;
  } else if (draws.chance(0.8)) {
    ++report.months_behind;
  }
}

}  // namespace

int drawn_reports(uint64_t loan_key) { return 3 + Draws(derive_key(loan_key, length_stream)).below(100); }

void add_acquisition_line(const Loan& loan, std::string& text) {
  const Terms terms(loan);
  Draws draws(derive_key(loan.key, paperwork_stream));
  const bool is_couple = draws.chance(0.55);
  const bool is_insured = terms.loan_to_value > 80;
  Line line(text, loan.id);
  line.add(draws.among("RRCB"sv));
  line.add(terms.bank);
  line.add(terms.rate);
  line.add(terms.balance);
  line.add(terms.months);
  line.add_month(terms.first_month - 1);
  line.add_month(terms.first_month + 1);
  line.add(terms.loan_to_value);
  line.add_if(draws.chance(0.9), "{}", terms.loan_to_value + (is_insured ? 0 : 5));
  line.add(is_couple ? 2 : 1);
  line.add_if(draws.chance(0.97), "{}", terms.debt_to_income);
  line.add_if(draws.chance(0.98), "{}", terms.credit_score);
  line.add(draws.among("NNNNNYU"sv));
  line.add(draws.among("PPCRRU"sv));
  line.add(draws.among(std::array{"SF", "SF", "SF", "PU", "CO", "MH", "CP"}));
  line.add(draws.among(std::array{1, 1, 1, 1, 1, 1, 2, 4}));
  line.add(terms.is_investment ? 'I' : draws.among("PPPPPS"sv));
  line.add(draws.among(states));
  line.add_if(true, "{:03}", draws.below(1000));
  line.add_if(is_insured, "{}", draws.among(std::array{12, 25, 30}));
  line.add("FRM");
  line.add_if(is_couple, "{}", std::min(850, terms.credit_score - 30 + draws.below(60)));
  line.add_if(is_insured, "{}", 1 + draws.below(2));
  line.add(draws.chance(0.01) ? 'Y' : 'N');
  line.end();
}

void add_performance_lines(const Loan& loan, std::string& text) {
  constexpr int months_without_balance = 6;
  const Terms terms(loan);
  const double risk = terms.risk();
  Draws draws(derive_key(loan.key, history_stream));
  const int area = draws.chance(0.15) ? 0 : 10180 + 20 * draws.below(1900);
  const bool closes = draws.chance(0.6);
  const bool closes_at_zero = draws.chance(0.3);
  Report report{.balance = static_cast<double>(terms.balance)};
  for (int row = 0; row < loan.reports; ++row, advance(terms, risk, draws, report)) {
    report.is_closed = closes && row + 1 == loan.reports;
    const int months_left = terms.months - report.age;
    Line line(text, loan.id);
    line.add_day(terms.first_month + report.age);
    const std::string_view servicer = row == 0             ? terms.bank
                                      : draws.chance(0.01) ? draws.among(banks).name
                                                           : "";
    line.add(servicer);
    line.add(terms.rate);
    line.add_if(report.age >= months_without_balance, "{:.2f}",
                report.is_closed && closes_at_zero ? 0 : report.balance);
    line.add_if(true, "{}.0", report.age);
    line.add_if(true, "{}.0", months_left);
    line.add_if(!report.is_modified, "{}.0", report.is_closed ? 0 : months_left - 1);
    line.add_month(terms.first_month + terms.months);
    line.add_if(true, "{}.0", area);
    add_status(report, draws, line);
    line.add(report.is_modified ? 'Y' : 'N');
    add_closing(terms, report, draws, line);
    line.add_if(report.age >= 60, "{}", servicer.empty() ? 'N' : 'Y');
    line.end();
  }
}

std::string seller_names_text() {
  std::string text = "seller_name|new\n";
  for (const Bank& bank : banks) text += fmt::format("{}|{}\n", bank.name, bank.short_name);
  return text;
}

}  // namespace coppice
