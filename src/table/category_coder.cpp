#include "table/category_coder.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "io/source/characters.h"
#include "io/source/numbers.h"
#include "table/conformed_source.h"

namespace coppice {
namespace {

constexpr size_t max_known_words = 4096;
constexpr float no_code = std::numeric_limits<float>::quiet_NaN();

std::optional<double> number_in(std::string_view word) {
  if (word == "true" || word == "false") return word == "true" ? 1 : 0;
  if (const auto number = parse_whole<double>(word)) return number;
  return days_in_text(word, iso_quantity(word));
}

std::optional<size_t> position_of(const Categories& categories, const std::string& value) {
  const auto found = std::ranges::lower_bound(categories.values, value);
  if (found == categories.values.end() || *found != value) return std::nullopt;
  return found - categories.values.begin();
}

}  // namespace

// Whole numbers keep all their digits, so that ids stay apart, and so do times. The others are rounded to
// float32, like every feature.
std::string category_spelling(const std::string& word, bool is_text, std::span<const double> missing) {
  constexpr double far_from_zero = 1024;
  std::string bare(without_blanks(word));
  const std::optional<double> value = is_text ? std::nullopt : number_in(bare);
  if (!value) return bare;
  const auto rounded = static_cast<float>(*value);
  const auto means_missing = [&](double number) { return static_cast<float>(number) == rounded; };
  if (std::isnan(*value) || std::ranges::any_of(missing, means_missing)) return "";
  if (*value == 0) return "0";
  if (parse_whole<int64_t>(bare) || parse_whole<uint64_t>(bare)) return bare;
  if (*value == std::trunc(*value) && std::abs(*value) < 0x1p64) return fmt::format("{:.0f}", *value);
  const bool needs_digits = std::abs(*value) >= far_from_zero && *value != rounded;
  return needs_digits ? fmt::format("{:.15g}", *value) : number_text(rounded + 0.0F);
}

Dictionaries::Dictionaries(std::vector<Categories> categories, std::vector<double> missing)
    : categories_(std::move(categories)), missing_(std::move(missing)), indices_(categories_.size()) {}

std::optional<float> Dictionaries::number_of(size_t dictionary, const std::string& word) const {
  const Categories& categories = categories_[dictionary];
  // The dictionaries of formats 1 and 2 have text with its blanks, and all fractions as float32.
  std::optional<size_t> position = categories.are_text ? position_of(categories, word) : std::nullopt;
  if (!position) {
    const std::string value = category_spelling(word, categories.are_text, missing_);
    if (value.empty()) return no_code;
    position = position_of(categories, value);
    if (!position && !categories.are_text && value.find('.') != std::string::npos) {
      position = position_of(categories, number_text(static_cast<float>(number_in(value).value_or(NAN))));
    }
    if (!position) {
      Index& index = indices_[dictionary];
      std::call_once(index.is_built, [&] { index.spellings.emplace(categories.values); });
      position = index.spellings->find(value);
    }
  }
  return position ? std::optional(static_cast<float>(*position)) : std::nullopt;
}

void Dictionaries::count_unseen(int32_t feature, const UnseenWords& words) const {
  const std::lock_guard lock(mutex_);
  unseen_[feature].include(words.cells, words.example);
}

std::map<int32_t, UnseenWords> Dictionaries::take_unseen() const {
  const std::lock_guard lock(mutex_);
  return std::exchange(unseen_, {});
}

Tile CategoryCoder::recode(const Tile& tile) {
  const std::vector<Categories>& all = dictionaries_.categories();
  const size_t width = tile.words.size();
  values_.assign(tile.values, tile.values + tile.rows.size() * width);
  known_.resize(all.size());
  ++tiles_;
  for (int32_t feature = 0; std::cmp_less(feature, width); ++feature) {
    if (tile.words[feature] == nullptr) continue;
    const size_t dictionary = std::ranges::lower_bound(all, feature, {}, &Categories::feature) - all.begin();
    if (dictionary == all.size() || all[dictionary].feature != feature) {
      for (size_t cell = feature; cell < values_.size(); cell += width) values_[cell] = no_code;
      continue;
    }
    const std::vector<std::string>& words = *tile.words[feature];
    std::vector<Known>& known = known_[dictionary];
    known.resize(std::max(known.size(), std::min(max_known_words, std::bit_ceil(words.size()))));
    const auto code_of = [&](const std::string& word) -> std::optional<float> {
      const std::optional<float> number = dictionaries_.number_of(dictionary, word);
      if (gives_numbers_ || !number || std::isnan(*number)) return number;
      return all[dictionary].codes[static_cast<size_t>(*number)];
    };
    const float if_unseen = gives_numbers_ ? static_cast<float>(all[dictionary].codes.size()) : no_code;
    UnseenWords unseen;
    for (size_t cell = feature; cell < values_.size(); cell += width) {
      if (std::isnan(values_[cell])) continue;
      const auto position = static_cast<size_t>(values_[cell]);
      Known& slot = known[position & (known.size() - 1)];
      if (slot.tile != tiles_ || slot.position != position) {  // the list may have changed between tiles
        if (slot.word != words[position]) slot = {words[position], code_of(words[position])};
        slot.tile = tiles_;
        slot.position = position;
      }
      if (!slot.code) unseen.include(1, slot.word);
      values_[cell] = slot.code.value_or(if_unseen);
    }
    if (unseen.cells > 0) dictionaries_.count_unseen(feature, unseen);
  }
  return {tile.rows, values_.data()};
}

}  // namespace coppice
