// The text helpers behind messages and output files.
#include "base/text.h"

#include <gtest/gtest.h>

#include <limits>
#include <vector>

namespace coppice {
namespace {

TEST(NearestName, FindsSlipsAndMissingPartsButNotStrangers) {
  const std::vector<std::string> names = {"max_depth", "max_bin", "neg_log_loss", "cv", "y"};
  EXPECT_EQ(nearest_name("max_dpeth", names), "max_depth");
  EXPECT_EQ(nearest_name("MAX-BINS", names), "max_bin");
  EXPECT_EQ(nearest_name("log_loss", names), "neg_log_loss");
  EXPECT_EQ(nearest_name("Y", names), "y");
  EXPECT_EQ(nearest_name("x", names), std::nullopt);
  EXPECT_EQ(nearest_name("subsample", names), std::nullopt);
  EXPECT_EQ(nearest_name("", names), std::nullopt);
}

TEST(NaturalLess, IsAStrictOrderByTheValueOfDigits) {
  const std::vector<std::string> sorted = {"",
                                           "0",
                                           "9",
                                           "10",
                                           "a",
                                           "a01",
                                           "a1",
                                           "a1b",
                                           "a2",
                                           "a10",
                                           "a99999999999999999999",
                                           "a100000000000000000000",
                                           "ab",
                                           "\u00e9"};
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    for (std::size_t j = 0; j < sorted.size(); ++j) {
      EXPECT_EQ(natural_less(sorted[i], sorted[j]), i < j) << sorted[i] << " and " << sorted[j];
    }
  }
}

TEST(NumberText, IsTheShortestThatReadsBack) {
  EXPECT_EQ(number_text(0.1F), "0.1");
  EXPECT_EQ(number_text(double{0.1F}), "0.10000000149011612");
  EXPECT_EQ(number_text(3.0), "3");
  EXPECT_EQ(number_text(1e-5), "1e-05");
  EXPECT_EQ(number_text(-std::numeric_limits<double>::quiet_NaN()), "nan");
}

TEST(BytesText, UsesTheLargestUnitThatFits) {
  EXPECT_EQ(bytes_text(0), "0 B");
  EXPECT_EQ(bytes_text(1023), "1023 B");
  EXPECT_EQ(bytes_text((1 << 20) - 1), "1 MiB");
  EXPECT_EQ(bytes_text(3LL << 29), "1.5 GiB");
  EXPECT_EQ(bytes_text(std::numeric_limits<std::int64_t>::max()), "8 EiB");
}

TEST(InQuotes, ShowsWhatATerminalWouldHideOrObey) {
  EXPECT_EQ(in_quotes("caf\u00e9 \U0001f333"), "'caf\u00e9 \U0001f333'");
  EXPECT_EQ(in_quotes("a\nb\x1b[2J\u200b"), "'a\\nb\\u001b[2J\\u200b'");
  EXPECT_EQ(in_quotes("\xe9 \xc0\x80 \xed\xa0\x80"), "'\\xe9 \\xc0\\x80 \\xed\\xa0\\x80'");
  EXPECT_EQ(in_quotes(std::string(1000, 'x')), "'" + std::string(300, 'x') + "...'");
}

}  // namespace
}  // namespace coppice
