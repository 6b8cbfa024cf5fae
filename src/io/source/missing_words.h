// The cells that stand for no value.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace coppice {

struct TextCell {
  std::string_view text;  // without its quotes, and the blanks round it
  bool quoted = false;
};

class MissingWords {
 public:
  explicit MissingWords(const std::optional<std::vector<std::string>>& declared);

  // In a column of text, where quotes make a word itself.
  bool among_text(const TextCell& cell) const {
    return cell.text.empty() || (!cell.quoted && may_start(cell.text) && is_listed(cell.text));
  }

  bool is_listed(std::string_view text) const;

  // In any other column, where NaN, null and the like can mean nothing else, with quotes or without.
  bool among_values(std::string_view text) const {
    return text.empty() || (may_start(text) && (is_listed(text) || is_null(text)));
  }

 private:
  bool may_start(std::string_view text) const { return first_bytes_[static_cast<unsigned char>(text[0])]; }
  bool is_null(std::string_view text) const;

  std::vector<std::string> listed_;
  std::vector<std::string> nulls_;  // in lower case
  std::array<bool, 256> first_bytes_{};
};

}  // namespace coppice
