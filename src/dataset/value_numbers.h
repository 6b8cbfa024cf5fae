// Numbers the distinct values of a column: a label's classes, or the values of data.for_each.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "io/source/cells.h"
#include "kernels/api/random.h"

namespace coppice {

// Values that are spelt alike have one number. It serves one thread, and cells of one kind.
class ValueNumbers {
 public:
  static constexpr int none = -1;
  using Speller = std::function<std::string(const Cells&, size_t row)>;  // no text: the value is missing

  // The `known` spellings come first, and others follow as they are met.
  explicit ValueNumbers(Speller speller, const std::vector<std::string>& known = {})
      : speller_(std::move(speller)) {
    for (const std::string& spelling : known) number_of(spelling);
  }

  const std::vector<std::string>& spellings() const { return spellings_; }

  int number_of(const Cells& cells, size_t row) {
    if (cells.is_missing(row)) return none;
    if (cells.kind == CellKind::text) return look_up(by_text_, cells.texts[row], cells, row);
    const auto bits =
        cells.holds_reals() ? bits_as<uint64_t>(cells.reals[row]) : bits_as<uint64_t>(cells.integers[row]);
    Recent& recent = recent_[mix64(bits) % recent_.size()];
    if (recent.bits != bits || !recent.used) recent = {bits, look_up(by_bits_, bits, cells, row), true};
    return recent.number;
  }

 private:
  struct Recent {
    uint64_t bits = 0;
    int number = none;
    bool used = false;
  };

  // Spelling is slow, so it is done once for each value.
  template <class Key>
  int look_up(std::unordered_map<Key, int>& known, const Key& key, const Cells& cells, size_t row) {
    const auto [entry, is_new] = known.try_emplace(key, none);
    if (is_new) entry->second = number_of(speller_(cells, row));
    return entry->second;
  }

  int number_of(const std::string& spelling) {
    if (spelling.empty()) return none;
    const auto [entry, is_new] = by_spelling_.try_emplace(spelling, static_cast<int>(spellings_.size()));
    if (is_new) spellings_.push_back(spelling);
    return entry->second;
  }

  Speller speller_;
  std::vector<std::string> spellings_;
  std::unordered_map<std::string, int> by_spelling_;
  std::unordered_map<std::string, int> by_text_;
  std::unordered_map<uint64_t, int> by_bits_;
  std::array<Recent, 64> recent_{};
};

}  // namespace coppice
