// Turns the words of categorical features into the codes of their dictionaries.
#pragma once

#include <limits>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/schema.h"
#include "base/spelling.h"
#include "io/source/row_source.h"

namespace coppice {

// How a dictionary spells a word, or no text if the word means missing. Text loses the blanks round it, and a
// number or date has one spelling whatever its type.
std::string category_spelling(const std::string& word, bool is_text, std::span<const double> missing);

// The cells of one feature that are no category of training's.
struct UnseenWords {
  int64_t cells = 0;
  std::string example;  // the first in the order of bytes

  void include(int64_t more, const std::string& word) {
    if (cells == 0 || word < example) example = word;
    cells += more;
  }

  void serialize(auto& archive) { archive(cells, example); }
};

// A table's dictionaries. Any thread may use them.
class Dictionaries {
 public:
  Dictionaries(std::vector<Categories> categories, std::vector<double> missing);

  const std::vector<Categories>& categories() const { return categories_; }

  // A word's place in the dictionary. NaN if it means missing, and none for one that training never saw in
  // any spelling.
  std::optional<float> number_of(size_t dictionary, const std::string& word) const;

  void count_unseen(int32_t feature, const UnseenWords& words) const;
  std::map<int32_t, UnseenWords> take_unseen() const;  // by feature, since the last call

 private:
  struct Index {
    std::once_flag is_built;  // most tables never need it
    std::optional<Spellings> spellings;
  };

  std::vector<Categories> categories_;
  std::vector<double> missing_;
  mutable std::vector<Index> indices_;
  mutable std::mutex mutex_;
  mutable std::map<int32_t, UnseenWords> unseen_;
};

// For one thread. It remembers the latest words, so most cells cost no search.
class CategoryCoder {
 public:
  CategoryCoder(const Dictionaries& dictionaries, bool gives_numbers)
      : dictionaries_(dictionaries), gives_numbers_(gives_numbers) {}

  // The tile with codes in place of its words, valid until the next call. A feature without a dictionary is
  // missing.
  Tile recode(const Tile& tile);

 private:
  struct Known {
    std::string word;
    std::optional<float> code = std::numeric_limits<float>::quiet_NaN();
    size_t position = 0;
    int64_t tile = 0;  // the latest in which the word was seen at this position
  };

  const Dictionaries& dictionaries_;
  bool gives_numbers_;                     // in place of codes
  std::vector<std::vector<Known>> known_;  // by dictionary, then by the low bits of a position
  std::vector<float> values_;
  int64_t tiles_ = 0;
};

}  // namespace coppice
