// The distinct values of a categorical feature in a stretch of rows, numbered as they come.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace coppice {

class WordList {
 public:
  // Its position in words(), as a tile holds it. So a list is cleared before it has 2^24 words.
  float add(std::string_view word) {
    if (const auto known = positions_.find(word); known != positions_.end()) return known->second;
    words_.emplace_back(word);
    return positions_.emplace(word, static_cast<float>(words_.size() - 1)).first->second;
  }

  const std::vector<std::string>& words() const { return words_; }

  void clear() {
    positions_.clear();
    words_.clear();
  }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::unordered_map<std::string, float, Hash, std::equal_to<>> positions_;
  std::vector<std::string> words_;
};

}  // namespace coppice
