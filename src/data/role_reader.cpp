#include "data/role_reader.h"

#include <xxhash.h>

#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "data/first_pass.h"

namespace coppice {
namespace {

// Rows that no search uses may have any value, or none.
using UsedRows = std::span<const uint8_t>;

std::string value_text(const Cells& cells, size_t row) {
  return cells.is_missing(row) ? "missing" : cells.spell(row);
}

void require_numbers(const ColumnCells& column, std::string_view role, std::string_view wanted) {
  if (column.cells.kind != CellKind::text) return;
  throw InputError("the {} {} is text in {}; use {}", role, in_quotes(column.name), column.locate(0), wanted);
}

std::vector<float> weights_of(const ColumnCells& column, UsedRows used) {
  require_numbers(column, "weight", "numbers");
  std::vector<float> weights(used.size());
  for (size_t row = 0; row < used.size(); ++row) {
    const float weight = static_cast<float>(column.cells.number(row)) + 0.0F;
    if (std::isfinite(weight) && weight >= 0) {
      weights[row] = weight;
    } else if (used[row] != 0) {
      throw InputError("the weight {} is {} in {}; weights must be finite in float32, and not negative",
                       in_quotes(column.name), value_text(column.cells, row), column.locate(row));
    }
  }
  return weights;
}

// A whole number is its own key, whether a file has it as an integer, a real or text.
int64_t group_key(const std::string& text) {
  int64_t number = 0;
  const bool is_number = std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc();
  if (is_number && std::to_string(number) == text) return number;
  return static_cast<int64_t>(XXH3_64bits(text.data(), text.size()));
}

int64_t group_key(const Cells& cells, size_t row) {
  if (cells.kind == CellKind::text) return group_key(cells.texts[row]);
  if (cells.holds_reals()) {
    const double value = cells.reals[row];
    if (value == std::trunc(value) && std::abs(value) < 0x1p63) return static_cast<int64_t>(value);
  } else if (cells.kind != CellKind::uint64 || cells.integers[row] >= 0) {
    return cells.integers[row];
  }
  return group_key(class_spelling(cells, row, false));
}

std::vector<int64_t> groups_of(const ColumnCells& column, UsedRows used) {
  std::vector<int64_t> groups(used.size());
  for (size_t row = 0; row < used.size(); ++row) {
    if (!column.cells.is_missing(row)) {
      groups[row] = group_key(column.cells, row);
    } else if (used[row] != 0) {
      throw InputError("the group {} is missing in {}; give every labelled row one", in_quotes(column.name),
                       column.locate(row));
    }
  }
  return groups;
}

std::vector<double> times_of(const ColumnCells& column, UsedRows used, std::span<const double> missing) {
  require_numbers(column, "time", "numbers or dates, and give the format of a date in data.csv.types");
  std::vector<double> times(used.size());
  for (size_t row = 0; row < used.size(); ++row) {
    const bool is_missing = means_missing(column.cells, row, missing);
    if (!is_missing && std::isfinite(column.cells.number(row))) {
      times[row] = column.cells.number(row) + 0.0;
    } else if (used[row] != 0) {
      throw InputError("the time {} is {} in {}; give every labelled row a finite one",
                       in_quotes(column.name), is_missing ? "missing" : "infinite", column.locate(row));
    }
  }
  return times;
}

std::vector<int32_t> fold_numbers_of(const ColumnCells& column, UsedRows used) {
  require_numbers(column, "fold number", "whole numbers");
  std::vector<int32_t> numbers(used.size(), -1);
  for (size_t row = 0; row < used.size(); ++row) {
    const double number = column.cells.number(row);
    if (number >= -1 && number < 0x1p31 && number == std::trunc(number)) {
      numbers[row] = static_cast<int32_t>(number);
    } else if (used[row] != 0) {
      throw InputError(
          "the fold number {} is {} in {}; use whole numbers from 0 up to 2^31, or -1 for a row that always "
          "trains",
          in_quotes(column.name), value_text(column.cells, row), column.locate(row));
    }
  }
  return numbers;
}

template <class T>
uint64_t hash_values(const std::vector<T>& values, int64_t first_row, uint64_t key) {
  using Bits = std::conditional_t<sizeof(T) == sizeof(uint64_t), uint64_t, uint32_t>;
  uint64_t sum = 0;
  for (size_t row = 0; row < values.size(); ++row) {
    sum += mix64(bits_as<Bits>(values[row]) ^ derive_key(key, first_row + row));
  }
  return sum;
}

uint64_t hash_roles(const RowColumns& columns, int64_t first_row, InputRole input) {
  const auto key = [&](uint64_t role) { return derive_key(static_cast<uint64_t>(input), role); };
  return hash_values(columns.weights, first_row, key(0)) + hash_values(columns.groups, first_row, key(1)) +
         hash_values(columns.times, first_row, key(2)) + hash_values(columns.fold_numbers, first_row, key(3));
}

void add_to(std::vector<int64_t>& sums, const std::vector<int64_t>& more) {
  std::ranges::transform(sums, more, sums.begin(), std::plus());
}

}  // namespace

RoleTotals::RoleTotals(const RoleCoding& coding)
    : labelled(coding.labels.size()),
      weighed(coding.labels.size()),
      unlabelled(coding.labels.size() * coding.searches_per_label()),
      roundings(coding.labels.size()) {}

void RoleTotals::include(const RoleTotals& other) {
  add_to(labelled, other.labelled);
  add_to(weighed, other.weighed);
  add_to(unlabelled, other.unlabelled);
  for (size_t label = 0; label < roundings.size(); ++label) roundings[label].include(other.roundings[label]);
  in_no_subset += other.in_no_subset;
  hash += other.hash;
}

void RoleTotals::sum_over_ranks(Comm& comm) {
  for (std::vector<int64_t>* counts : {&labelled, &weighed, &unlabelled}) comm.sum(std::span(*counts));
  const std::vector<TargetRounding> all = all_gather_joined(comm, roundings);
  for (size_t index = 0; index < all.size(); ++index) roundings[index % roundings.size()].include(all[index]);
  in_no_subset = comm.sum(in_no_subset);
  hash = sum_hashes(comm, hash);
}

RoleReader::RoleReader(const JobTable& input, const RoleCoding& coding)
    : input_(input), coding_(coding), totals_(coding) {
  for (const LabelCoding& label : coding.labels) {
    classes_.emplace_back(class_speller(label.schema.missing, label.as_booleans), label.schema.classes);
  }
  if (coding.subsets.empty()) return;
  std::vector<std::string> values(coding.subsets.size());
  std::ranges::transform(coding.subsets, values.begin(), &Subset::value);
  subsets_.emplace(&Cells::spell, values);
}

RowColumns RoleReader::read(RowRange rows, ReadBuffers& buffers) {
  const Roles& roles = input_.roles;
  const auto column = [&](size_t position) {
    return ColumnCells{input_.table, roles.names[position], rows,
                       input_.table.read_cells(position, rows, buffers)};
  };
  RowColumns columns;
  for (size_t label = 0; label < roles.labels.size(); ++label) {
    const Schema& schema = coding_.labels[label].schema;
    columns.labels.push_back(schema.task == Task::regression
                                 ? targets_of(column(roles.labels[label]), schema, totals_.roundings[label])
                                 : classes_of(column(roles.labels[label]), schema, classes_[label]));
  }
  if (roles.for_each) columns.subsets = subsets_of(column(*roles.for_each).cells);
  const std::vector<uint8_t> used = count(columns, rows.size());
  if (roles.weight) {
    columns.weights = weights_of(column(*roles.weight), used);
    count_weighed(columns);
  }
  if (roles.group) columns.groups = groups_of(column(*roles.group), used);
  if (roles.time) columns.times = times_of(column(*roles.time), used, coding_.labels[0].schema.missing);
  if (roles.fold) columns.fold_numbers = fold_numbers_of(column(*roles.fold), used);
  for (size_t index = 0; index < roles.kept.size(); ++index) {
    columns.kept.push_back(converted(column(roles.kept[index]).cells, coding_.kept_kinds[index]));
  }
  totals_.hash += hash_roles(columns, rows.begin, input_.role);
  return columns;
}

std::vector<int32_t> RoleReader::subsets_of(const Cells& cells) {
  std::vector<int32_t> subsets(cells.size());
  for (size_t row = 0; row < subsets.size(); ++row) {
    const int number = subsets_->number_of(cells, row);
    subsets[row] = number < std::ssize(coding_.subsets) ? number : ValueNumbers::none;
  }
  totals_.in_no_subset += std::ranges::count(subsets, ValueNumbers::none);
  return subsets;
}

std::vector<uint8_t> RoleReader::count(const RowColumns& columns, size_t rows) {
  std::vector<uint8_t> used(rows);
  for (size_t label = 0; label < columns.labels.size(); ++label) {
    int64_t labelled = 0;
    for (size_t row = 0; row < rows; ++row) {
      const int32_t subset = columns.subsets.empty() ? 0 : columns.subsets[row];
      if (subset < 0) continue;
      if (std::isnan(columns.labels[label][row])) {
        ++totals_.unlabelled[label * coding_.searches_per_label() + subset];
      } else {
        ++labelled;
        used[row] = 1;
      }
    }
    totals_.labelled[label] += labelled;
  }
  return used;
}

void RoleReader::count_weighed(const RowColumns& columns) {
  for (size_t label = 0; label < columns.labels.size(); ++label) {
    int64_t weighed = 0;
    for (size_t row = 0; row < columns.weights.size(); ++row) {
      weighed += columns.weights[row] > 0 && !std::isnan(columns.labels[label][row]) ? 1 : 0;
    }
    totals_.weighed[label] += weighed;
  }
}

}  // namespace coppice
