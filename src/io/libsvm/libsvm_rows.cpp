#include "io/libsvm/libsvm_rows.h"

#include <algorithm>

#include "base/text.h"
#include "io/source/data_limits.h"
#include "io/text/line_fault.h"
#include "io/text/numerals.h"

namespace coppice {
namespace {

constexpr size_t block_bytes = 128 << 10;
constexpr double no_number = std::numeric_limits<double>::quiet_NaN();

std::string_view without_comment(std::string_view line) {
  return without_blanks(line.substr(0, line.find('#')));
}

std::string_view take_token(std::string_view& line) {
  size_t size = 0;
  while (size < line.size() && !is_space_or_tab(line[size])) ++size;
  const std::string_view token = line.substr(0, size);
  while (size < line.size() && is_space_or_tab(line[size])) ++size;
  line.remove_prefix(size);
  return token;
}

std::optional<double> parse_value(std::string_view text) {
  const Numeral numeral = scan_numeral(text, '.');
  if (numeral.is_valid) return numeral_value(numeral, text);
  const bool is_negative = take_prefix(text, "-");
  if (!is_negative) take_prefix(text, "+");
  if (equals_in_any_case(text, "nan")) return no_number;
  if (!equals_in_any_case(text, "inf") && !equals_in_any_case(text, "infinity")) return std::nullopt;
  return (is_negative ? -1 : 1) * std::numeric_limits<double>::infinity();
}

// The index, if the token starts with digits and a colon. It is then left with what follows them.
std::optional<int64_t> take_index(std::string_view& token) {
  int64_t index = 0;
  size_t size = 0;
  for (; size < token.size() && is_ascii_digit(token[size]); ++size) {
    index = std::min(index * 10 + (token[size] - '0'), max_feature_count);
  }
  if (size == 0 || size == token.size() || token[size] != ':') return std::nullopt;
  token.remove_prefix(size + 1);
  return index;
}

void sort_last_row(LibsvmBlock& block, int64_t line) {
  const int64_t first = block.row_starts.back();
  std::vector<std::pair<int32_t, double>> entries;
  for (size_t at = first; at < block.indices.size(); ++at)
    entries.emplace_back(block.indices[at], block.values[at]);
  std::ranges::sort(entries, {}, [](const auto& entry) { return entry.first; });
  for (size_t at = 0; at < entries.size(); ++at) {
    if (at > 0 && entries[at].first == entries[at - 1].first) {
      throw LineFault(line, fmt::format("index {} comes twice; give it one value", entries[at].first));
    }
    block.indices[first + at] = entries[at].first;
    block.values[first + at] = entries[at].second;
  }
}

double take_label(std::string_view& text, int64_t line) {
  std::string_view rest = text;
  const std::string_view token = take_token(rest);
  if (token.find(':') != std::string_view::npos) return no_number;
  const auto label = parse_value(token);
  if (!label) {
    throw LineFault(line,
                    fmt::format("the label {} is not one number; correct it, or if the file is not LIBSVM "
                                "set data.format",
                                in_quotes(token)));
  }
  text = rest;
  return *label;
}

void append_row(std::string_view text, int64_t line, LibsvmBlock& block) {
  block.labels.push_back(take_label(text, line));
  std::optional<int64_t>& query = block.queries.emplace_back();
  bool ascends = true;
  for (int64_t last = -1; !text.empty();) {
    const std::string_view token = take_token(text);
    std::string_view rest = token;
    if (!query && token.starts_with("qid:")) {
      query = parse_whole_number(token.substr(4), '.');
      if (query) continue;
    }
    const auto index = take_index(rest);
    const auto value = index ? parse_value(rest) : std::nullopt;
    if (!value) {
      throw LineFault(line, fmt::format("{} is not index:value; correct it, or if the file is not LIBSVM set "
                                        "data.format",
                                        in_quotes(token)));
    }
    if (*index >= max_feature_count) {
      throw LineFault(line,
                      fmt::format("the index of {} is past the limit of {} features; hash or renumber them",
                                  in_quotes(token), count_text(max_feature_count)));
    }
    ascends = ascends && *index > last;
    last = *index;
    block.indices.push_back(static_cast<int32_t>(*index));
    block.values.push_back(*value);
  }
  if (!ascends) sort_last_row(block, line);
  block.row_starts.push_back(std::ssize(block.indices));
}

}  // namespace

LibsvmBlock LibsvmReader::next(int64_t limit) {
  LibsvmBlock block;
  while (block.bytes < block_bytes && lines_.place().offset < limit) {
    const int64_t number = lines_.place().line;
    const auto line = lines_.next();
    if (!line) break;
    const std::string_view text = without_comment(*line);
    if (text.empty()) continue;
    append_row(text, number, block);
    block.bytes += text.size() + 1;
  }
  return block;
}

bool looks_like_libsvm(const TextFile& file, int64_t most_bytes) {
  LineReader lines(file, {});
  while (lines.place().offset < most_bytes) {
    const auto line = lines.next();
    if (!line) break;
    std::string_view text = without_comment(*line);
    const std::string_view first = take_token(text);
    if (text.empty() && (first.empty() || parse_value(first))) continue;
    const auto is_entry = [](std::string_view token) {
      return token.starts_with("qid:") || (take_index(token) && parse_value(token));
    };
    if (is_entry(first)) return text.empty() || is_entry(take_token(text));
    if (!is_entry(take_token(text))) return false;
    return parse_value(first) || is_entry(take_token(text));  // a label that is none gets its message later
  }
  return false;
}

}  // namespace coppice
