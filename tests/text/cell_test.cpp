#include <fmt/chrono.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "base/error.h"
#include "io/source/dates.h"
#include "io/text/numerals.h"

namespace coppice {
namespace {

std::optional<double> number(std::string_view text, char mark = '.') {
  const auto found = parse_number(text, mark);
  return found ? std::optional(found->value) : std::nullopt;
}

TEST(TextNumbers, EveryDigitCountRoundsAsStrtodDoes) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 20000; ++i) {
    const double value = std::ldexp(static_cast<double>(random() >> 11), -20 - i % 50) * (i % 3 - 1);
    std::string text =
        i % 5 == 0 ? fmt::format("{:.{}e}", value, i % 19) : fmt::format("{:.{}f}", value, i % 23);
    const double expected = std::strtod(text.c_str(), nullptr);
    ASSERT_EQ(number(text), expected) << text;
    std::ranges::replace(text, '.', ',');
    ASSERT_EQ(number(text, ','), expected) << text;
  }
}

TEST(TextNumbers, AreReadAsPeopleWriteThem) {
  const std::vector<std::pair<std::string_view, double>> cases = {{"+5", 5},
                                                                  {".5", 0.5},
                                                                  {"5.", 5},
                                                                  {"1,234,567.5", 1234567.5},
                                                                  {"12,34,567", 1234567},
                                                                  {"1'234", 1234},
                                                                  {"1 234", 1234},
                                                                  {"1\u202F234", 1234},
                                                                  {"−3", -3},
                                                                  {"3-", -3},
                                                                  {"(3.5)", -3.5},
                                                                  {"($1,200)", -1200},
                                                                  {"-$5", -5},
                                                                  {"$-5", -5},
                                                                  {"5 €", 5},
                                                                  {"12.3%", 0.123},
                                                                  {"1.5D+02", 150},
                                                                  {"-Inf", -HUGE_VAL},
                                                                  {"Infinity", HUGE_VAL},
                                                                  {"1e999", HUGE_VAL},
                                                                  {"1e-999", 0}};
  for (const auto& [text, value] : cases) EXPECT_EQ(number(text), value) << text;
  EXPECT_EQ(number("1.234,5 €", ','), 1234.5);
}

TEST(TextNumbers, NothingElseIsANumber) {
  for (const char* text :
       {"",    "-",    ".",     "e5",  "1e", "1,23", "0,123", "1234,567", "1,234 567", "1.2.3", "--1",
        "-1-", "0x10", "12 kg", "1 2", "$",  "()",   "info",  "1-2",      "$5%",       "1_000"}) {
    EXPECT_EQ(number(text), std::nullopt) << text;
  }
}

TEST(TextNumbers, WholeNumbersStayExact) {
  EXPECT_EQ(parse_whole_number("9007199254740993.00", '.'), 9007199254740993);
  EXPECT_EQ(parse_whole_number("-9223372036854775808", '.'), INT64_MIN);
  EXPECT_EQ(parse_whole_number("1.000", ','), 1000);
  EXPECT_EQ(parse_whole_number("1e3", '.'), 1000);
  EXPECT_EQ(parse_whole_number("12.5", '.'), std::nullopt);
  EXPECT_EQ(parse_whole_number("9223372036854775808", '.'), std::nullopt);
}

constexpr double march_1_2024 = 19783;

TEST(TextDates, EverySpellingGivesTheSameDay) {
  for (const char* text : {"2024-03-01", "2024/3/1", "2024.03.01", "1 March 2024", "Mar 1, 2024", "01-Mar-24",
                           "01MAR2024", "Friday, March 1st, 2024", "1. Mar. 2024", "2024-Mar-01", "2024-03",
                           "03/2024", "March 2024", "2024-03-01T00:00:00.000Z", "2024-03-01 05:30+05:30",
                           "2024-02-29 19:00:00 -0500", "2024-03-01 12:00 AM", "2024-03-01 00:00:00 UTC"}) {
    EXPECT_EQ(parse_date(text), (DateReadings{march_1_2024, march_1_2024, march_1_2024})) << text;
  }
  EXPECT_EQ(parse_date("2024-03-01 6:00 pm")[0], march_1_2024 + 0.75);
  EXPECT_EQ(parse_date("1969-12-31")[0], -1);
  EXPECT_EQ(parse_date("06:00:00")[0], 0.25);
}

TEST(TextDates, AnInstantIsTheNumberThatItsTicksGive) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 20000; ++i) {
    const int64_t seconds = static_cast<int64_t>(random() % 6'000'000'000) - 2'000'000'000;
    const int64_t nanoseconds = i % 2 == 0 ? 0 : static_cast<int64_t>(random() % 1'000'000'000);
    const std::string text = fmt::format("{:%FT%T}.{:09}+01:00", fmt::gmtime(seconds + 3600), nanoseconds);
    const double days = *parse_date(text)[0];
    ASSERT_EQ(days, days_of(seconds * 1'000'000'000 + nanoseconds, TimeUnit::nanosecond)) << text;
    const double quotient = (static_cast<double>(seconds) + static_cast<double>(nanoseconds) / 1e9) / 86400;
    ASSERT_EQ(static_cast<float>(days), static_cast<float>(quotient)) << text;
    if (nanoseconds == 0 && std::abs(days) > 2048) {
      ASSERT_EQ(days, quotient) << text;
    }
  }
  EXPECT_EQ(parse_date("9999-12-31 18:00")[0], 2932896.75);
}

TEST(TextDates, TheOrderIsLeftOpen) {
  EXPECT_EQ(parse_date("01/03/2024"), (DateReadings{march_1_2024, march_1_2024 - 58, std::nullopt}));
  EXPECT_EQ(parse_date("3/31/24"), (DateReadings{std::nullopt, march_1_2024 + 30, std::nullopt}));
  for (const char* text : {"2023-02-29", "2024-13-01", "1.2.10", "10-20", "May", "2024-03-01 25:00", "1/2"}) {
    EXPECT_EQ(parse_date(text), DateReadings{}) << text;
  }
}

TEST(TextDates, ADeclaredFormatMustTakeTheWholeCell) {
  EXPECT_EQ(parse_date("03/2024", "%m/%Y"), march_1_2024);
  EXPECT_EQ(parse_date("20240301", "%Y%m%d"), march_1_2024);
  EXPECT_EQ(parse_date("2024-061", "%Y-%j"), march_1_2024);
  EXPECT_EQ(parse_date("1 mar 24 07:00:00.0 PM +01", "%d %b %y %I:%M:%S.%f %p %z"), march_1_2024 + 0.75);
  EXPECT_EQ(parse_date("03/01/2024", "%m/%Y"), std::nullopt);
  EXPECT_EQ(parse_date("03/01/24", "%m/%d/%Y"), std::nullopt);
  EXPECT_EQ(unknown_date_directive("%Y%%%Q"), "%Q");
}

}  // namespace
}  // namespace coppice
