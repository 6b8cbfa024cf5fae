#include "dataset/role_reader.h"

#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "comm/bytes.h"
#include "dataset/first_pass.h"

namespace coppice {
namespace {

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
  uint64_t sum = 0;
  const auto add = [&](size_t role, const auto& /*rule*/, const auto& values) {
    sum += hash_values(values, first_row, derive_key(static_cast<uint64_t>(input), uint64_t{role}));
  };
  for_each_role(add, columns.roles);
  constexpr size_t first_output = 1000;  // beyond any role
  for (size_t output = 0; output < columns.start_margins.size(); ++output)
    add(first_output + output, 0, columns.start_margins[output]);
  return sum;
}

std::vector<std::vector<float>> value_numbers_in(const Table& table, RowRange rows, ReadBuffers& buffers) {
  std::vector<std::vector<float>> numbers(table.categories().size());
  const int64_t width = std::ssize(table.feature_names());
  const auto take = [&](const Tile& tile) {
    for (size_t index = 0; index < numbers.size(); ++index) {
      const float* cells = tile.values + table.categories()[index].feature;
      for (int64_t row = 0; row < tile.rows.size(); ++row) numbers[index].push_back(cells[row * width]);
    }
  };
  table.stream_features(rows, buffers, take, TileForm::numbered);
  return numbers;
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
    classes_.emplace_back(class_speller(label.missing, label.as_booleans), label.schema.classes);
  }
  if (coding.start != nullptr) start_.emplace(*coding.start);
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
    columns.labels.push_back(
        !has_classes(schema.task)
            ? targets_of(column(roles.labels[label]), coding_.labels[label].missing, totals_.roundings[label])
            : classes_of(column(roles.labels[label]), schema, classes_[label]));
  }
  for (size_t label = 0; label < roles.labels.size(); ++label) {
    for (const ObjectiveId id : coding_.objectives) {
      const Objective& objective = objective_of(id);
      const std::vector<float>& labels = columns.labels[label];
      const auto odd = std::ranges::find_if(
          labels, [&](float own) { return !std::isnan(own) && !objective.takes_label(own); });
      if (odd == labels.end()) continue;
      throw InputError("the label {} is {} in {}, but {} takes {}",
                       in_quotes(roles.names[roles.labels[label]]), number_text(*odd),
                       input_.table.locate(rows.begin + (odd - labels.begin())), objective.facts.name,
                       objective.facts.labels.text);
    }
  }
  if (start_)
    columns.start_margins =
        starting_margins(*start_, coding_.start->schema.outputs(), input_.table, rows, buffers);
  if (coding_.numbered_features > 0) columns.value_numbers = value_numbers_in(input_.table, rows, buffers);
  if (roles.for_each) columns.subsets = subsets_of(column(*roles.for_each).cells);
  const std::vector<uint8_t> used = count(columns, rows.size());
  const auto read_role = [&](size_t role, const auto& rule, auto& values) {
    if (const std::optional<size_t> position = roles.by_role[role])
      values = rule.read({column(*position), used, coding_.labels[0].schema.missing});
  };
  for_each_role(read_role, columns.roles);
  count_weighed(columns);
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
  const std::vector<float>& weights = column_of<Role::weight>(columns.roles);
  for (size_t label = 0; label < columns.labels.size(); ++label) {
    int64_t weighed = 0;
    for (size_t row = 0; row < weights.size(); ++row) {
      weighed += weights[row] > 0 && !std::isnan(columns.labels[label][row]) ? 1 : 0;
    }
    totals_.weighed[label] += weighed;
  }
}

}  // namespace coppice
