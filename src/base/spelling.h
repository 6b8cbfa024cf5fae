// Recognises a known name or category in another spelling.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace coppice {

// Texts are alike if they differ only in case, the blanks round them, Unicode form, or how a number is spelt.
class Spellings {
 public:
  explicit Spellings(std::span<const std::string> known);  // which outlive it

  // The position of the known text that is like this one, if there is exactly one.
  std::optional<std::size_t> find(std::string_view text) const;

 private:
  std::span<const std::string> known_;
  std::vector<std::pair<std::size_t, std::size_t>> by_hash_;  // with positions; a dictionary may be huge
};

// Each name that is like exactly one known name becomes it, unless another of the names has a claim to it.
std::vector<std::string> respelt(std::vector<std::string> names, std::span<const std::string> known);

}  // namespace coppice
