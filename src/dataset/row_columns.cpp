#include "dataset/row_columns.h"

#include <algorithm>

namespace coppice {
namespace {

// Calls visit with each vector of `first`, and its twins in the others.
template <class Visit, class First, class... Others>
void for_each_vector(const Visit& visit, First& first, Others&... others) {
  for (size_t i = 0; i < first.labels.size(); ++i) visit(first.labels[i], others.labels[i]...);
  for (size_t i = 0; i < first.start_margins.size(); ++i)
    visit(first.start_margins[i], others.start_margins[i]...);
  for (size_t i = 0; i < first.value_numbers.size(); ++i)
    visit(first.value_numbers[i], others.value_numbers[i]...);
  visit(first.subsets, others.subsets...);
  for_each_role([&](size_t, const auto&, auto&... values) { visit(values...); }, first.roles,
                others.roles...);
  for (size_t i = 0; i < first.kept.size(); ++i) {
    visit(first.kept[i].integers, others.kept[i].integers...);
    visit(first.kept[i].reals, others.kept[i].reals...);
    visit(first.kept[i].texts, others.kept[i].texts...);
    visit(first.kept[i].absent, others.kept[i].absent...);
  }
}

}  // namespace

RowColumns RowColumns::slice(int64_t first, int64_t count) const {
  RowColumns part{.labels = std::vector<std::vector<float>>(labels.size()),
                  .kept = std::vector<Cells>(kept.size()),
                  .start_margins = std::vector<std::vector<float>>(start_margins.size()),
                  .value_numbers = std::vector<std::vector<float>>(value_numbers.size())};
  const auto copy = [&](const auto& from, auto& to) {
    if (!from.empty()) to.assign(from.begin() + first, from.begin() + first + count);
  };
  for_each_vector(copy, *this, part);
  return part;
}

void RowColumns::place(int64_t first, RowColumns rows) {
  const auto move = [&](auto& from, auto& to) {
    if (!from.empty()) std::move(from.begin(), from.end(), to.begin() + first);
  };
  for_each_vector(move, rows, *this);
}

Cells converted(Cells cells, CellKind kind) {
  Cells result{.kind = kind};
  if (kind == CellKind::text && cells.kind != kind) {
    for (size_t row = 0; row < cells.size(); ++row) result.texts.push_back(cells.spell(row));
  } else {
    result.append(std::move(cells));
    result.absent.resize(result.integers.size());
  }
  return result;
}

}  // namespace coppice
