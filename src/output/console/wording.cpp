#include "output/console/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "output/console/terminal.h"

namespace coppice {

std::string duration_text(double seconds) {
  if (seconds < 9.995) return fmt::format("{:.2f} s", seconds);
  const int64_t whole = std::llround(seconds);
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

std::string score_text(double score, double like) {
  if (std::isnan(score)) return "nan";
  const double size = std::isfinite(like) && like != 0 ? std::abs(like) : 1;
  if (size < 1e-5 || size >= 1e10) return fmt::format("{:.4e}", score);
  const int decimals = size < 0.01 ? 8 : (size < 1000 ? 4 : 1);
  return fmt::format("{:.{}f}", score, decimals);
}

std::string table_text(const TextTable& rows, size_t text_columns) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t c = 0; c < row.size(); ++c) widths[c] = std::max(widths[c], characters_in(printable(row[c])));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (size_t c = 0; c < row.size(); ++c) {
      const std::string cell = printable(row[c]);
      const std::string padding(widths[c] - characters_in(cell), ' ');
      line += "  ";
      line += c < text_columns ? cell + padding : padding + cell;
    }
    text.append(line, 0, line.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string trials_text(const SearchSpec& search) {
  if (!search.time_budget) return count_text(search.n_iter, "trial");
  return fmt::format("{} for {}",
                     search.n_iter > 0 ? "up to " + count_text(search.n_iter, "trial") : "trials",
                     duration_text(*search.time_budget));
}

}  // namespace coppice
