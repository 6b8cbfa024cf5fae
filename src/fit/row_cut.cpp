#include "fit/row_cut.h"

#include <algorithm>
#include <tuple>

namespace coppice {
namespace {

using Rows = std::span<const int32_t>;

// The entries of the rows, where row r has those from start_of(r) to start_of(r + 1).
template <class T, class StartOf>
std::vector<T> entries_of(const std::vector<T>& entries, Rows rows, int64_t count, const StartOf& start_of) {
  std::vector<T> own;
  if (entries.empty()) return own;
  own.reserve(count);
  for (const int32_t row : rows)
    own.insert(own.end(), entries.begin() + start_of(row), entries.begin() + start_of(row + 1));
  return own;
}

// Without its runs.
Slab cut_slab(const Slab& whole, Rows rows) {
  Slab slab{.rows = static_cast<int32_t>(rows.size()), .features = whole.features, .sparse = whole.sparse};
  if (!whole.sparse) {
    const int64_t width = whole.feature_count();
    slab.codes = entries_of(whole.codes, rows, slab.rows * width, [&](int32_t row) { return row * width; });
    return slab;
  }
  const auto start_of = [&](int32_t row) { return whole.row_starts[row]; };
  slab.row_starts.reserve(rows.size() + 1);
  slab.row_starts.push_back(0);
  for (const int32_t row : rows)
    slab.row_starts.push_back(slab.row_starts.back() + start_of(row + 1) - start_of(row));
  slab.short_slots = entries_of(whole.short_slots, rows, slab.row_starts.back(), start_of);
  slab.long_slots = entries_of(whole.long_slots, rows, slab.row_starts.back(), start_of);
  return slab;
}

Part cut_part(const Part& whole, Rows rows) {
  const auto place_of = [&](int32_t row) {
    return static_cast<int32_t>(std::ranges::lower_bound(rows, row) - rows.begin());
  };
  Part part{.local_begin = place_of(whole.local_begin),
            .local_end = place_of(whole.local_end),
            .global_rows = whole.global_rows};
  auto run = whole.runs.begin();
  for (int32_t place = part.local_begin; place < part.local_end; ++place) {
    bool is_in_same_run = place > part.local_begin;
    for (; rows[place] >= run->local_begin + run->rows; ++run) is_in_same_run = false;
    if (!is_in_same_run || rows[place] != rows[place - 1] + 1) {
      part.runs.push_back({run->global_begin + (rows[place] - run->local_begin), place, 0});
      part.follows_own_run.push_back(is_in_same_run);
    }
    ++part.runs.back().rows;
  }
  return part;
}

}  // namespace

Cells picked(const Cells& column, Rows rows) {
  return {.kind = column.kind,
          .integers = picked(column.integers, rows),
          .reals = picked(column.reals, rows),
          .texts = picked(column.texts, rows),
          .absent = picked(column.absent, rows)};
}

std::vector<std::vector<int32_t>> rows_by_subset(const SearchColumns& searches) {
  std::vector<std::vector<int32_t>> rows(searches.subsets.size());
  for (int32_t row = 0; row < std::ssize(searches.subset_of_row); ++row) {
    if (const int32_t subset = searches.subset_of_row[row]; subset >= 0) rows[subset].push_back(row);
  }
  for (std::vector<int32_t>& own : rows) own.shrink_to_fit();
  return rows;
}

Dataset cut_of(const Dataset& whole, Rows rows, size_t label) {
  Dataset cut{.slab = cut_slab(whole.slab, rows),
              .train = cut_part(whole.train, rows),
              .validation = cut_part(whole.validation, rows),
              .test = cut_part(whole.test, rows)};
  for (const Part* part : {&cut.train, &cut.validation, &cut.test})
    cut.slab.runs.insert(cut.slab.runs.end(), part->runs.begin(), part->runs.end());
  const Rows train_rows = rows.first(cut.train.local_end);
  const auto pick = [&](size_t, const auto& rule, const auto& from, auto& to) {
    to = picked(from, rule.is_for_all_inputs ? rows : train_rows);
  };
  for_each_role(pick, whole.roles, cut.roles);
  for (const Cells& column : whole.kept) cut.kept.push_back(picked(column, rows));
  for (const std::vector<float>& numbers : whole.value_numbers)
    cut.value_numbers.push_back(picked(numbers, rows));
  cut.searches.labels.resize(whole.searches.labels.size());
  cut.searches.labels[label] = picked(whole.searches.labels[label], rows);
  cut.searches.weights = picked(whole.searches.weights, rows);
  cut.searches.subset_of_row = picked(whole.searches.subset_of_row, rows);
  return cut;
}

int64_t bytes_of_cut(const Dataset& whole, Rows rows) {
  constexpr int64_t role_bytes = 48;
  const Slab& slab = whole.slab;
  int64_t bytes = std::ssize(rows) * (role_bytes + 2 * int64_t{sizeof(RowRun)} +
                                      std::ssize(whole.kept) * int64_t{sizeof(std::string)});
  for (const int32_t row : rows) {
    bytes += slab.sparse ? (slab.row_starts[row + 1] - slab.row_starts[row]) * int64_t{sizeof(uint32_t)}
                         : slab.feature_count();
    for (const Cells& column : whole.kept) bytes += column.texts.empty() ? 0 : std::ssize(column.texts[row]);
  }
  return bytes;
}

void swap_rows(Dataset& a, Dataset& b) {
  const auto by_row = [](Dataset& data) {
    return std::tie(data.slab, data.train, data.validation, data.test, data.labels, data.weights, data.roles,
                    data.kept, data.value_numbers, data.searches.labels, data.searches.weights,
                    data.searches.subset_of_row);
  };
  auto of_b = by_row(b);
  by_row(a).swap(of_b);
}

}  // namespace coppice
