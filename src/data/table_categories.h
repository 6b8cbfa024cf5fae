// The dictionaries of categorical features: agreeing on them, and turning words into their codes.
#pragma once

#include "data/table.h"

namespace coppice {

// Collective. One for each feature of `table`, which are all read as words. `are_text` lies beside them.
// Throws InputError on all ranks.
std::vector<Categories> agree_on_categories(const Reading& reading, const Table& table,
                                            std::span<const uint8_t> are_text,
                                            std::span<const double> missing, int most_codes);

// For one thread. It remembers the latest words, so most cells cost no search.
class Recoder {
 public:
  Recoder(std::span<const Categories> categories, std::span<const double> missing)
      : categories_(categories), missing_(missing) {}

  // The tile with codes in place of its words, valid until the next call. A feature without a dictionary is
  // missing.
  Tile recode(const Tile& tile);

 private:
  struct Known {
    std::string word;
    float code = std::numeric_limits<float>::quiet_NaN();
    size_t position = 0;
    int64_t tile = 0;  // the latest in which the word was seen at this position
  };

  float code_of(const std::string& word, const Categories* categories) const;

  std::span<const Categories> categories_;
  std::span<const double> missing_;
  std::vector<std::vector<Known>> known_;  // by feature, then by the low bits of a position
  std::vector<float> values_;
  int64_t tiles_ = 0;
};

}  // namespace coppice
