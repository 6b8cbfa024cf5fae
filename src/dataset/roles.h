// The table of column roles: what a row may have beside its features and labels.
#pragma once

#include <tuple>

#include "config/job.h"
#include "dataset/labels.h"

namespace coppice {

// Positions in `role_table`. They enter the data's digest, so a new role goes last.
enum class Role : uint8_t { weight, group, time, fold, offset, exposure, event, query };

struct RoleCells {
  ColumnCells column;
  std::span<const uint8_t> used;    // rows that no search uses may have any value, or none
  std::span<const double> missing;  // data.missing
};

template <class T>
struct RoleRule {
  std::string_view name;
  std::optional<std::string> (*column_in)(const Job& job);
  std::vector<T> (*read)(const RoleCells& cells);  // throws InputError on this rank
  bool is_for_all_inputs = false;                  // else data.train alone has it
};

std::vector<float> read_weights(const RoleCells& cells);
std::vector<int64_t> read_groups(const RoleCells& cells);  // whole numbers as they are, and else a hash
std::vector<double> read_times(const RoleCells& cells);
std::vector<int32_t> read_fold_numbers(const RoleCells& cells);
std::vector<float> read_offsets(const RoleCells& cells);
std::vector<float> read_exposures(const RoleCells& cells);  // their logarithms
std::vector<float> read_events(const RoleCells& cells);

inline constexpr std::tuple role_table{
    RoleRule<float>{"weight", [](const Job& job) { return job.data.weight; }, read_weights, true},
    RoleRule<int64_t>{"group", [](const Job& job) { return job.data.group; }, read_groups},
    RoleRule<double>{"time", [](const Job& job) { return job.data.time; }, read_times},
    RoleRule<int32_t>{"fold",
                      [](const Job& job) { return job.search ? job.search->cv.column : std::nullopt; },
                      read_fold_numbers},
    RoleRule<float>{"offset", [](const Job& job) { return job.data.offset; }, read_offsets, true},
    RoleRule<float>{"exposure", [](const Job& job) { return job.data.exposure; }, read_exposures, true},
    RoleRule<float>{"event", [](const Job& job) { return job.data.event; }, read_events, true},
    RoleRule<int64_t>{
        "query",
        [](const Job& job) { return job.task_hint.task == Task::ranking ? job.data.group : std::nullopt; },
        read_groups, true},
};

inline constexpr size_t role_count = std::tuple_size_v<decltype(role_table)>;

template <class... T>
std::tuple<std::vector<T>...> columns_for(const std::tuple<RoleRule<T>...>& table);

// A vector for each role, which is empty unless the job names its column.
using RoleColumns = decltype(columns_for(role_table));

template <Role role>
auto& column_of(auto& columns) {
  return std::get<static_cast<size_t>(role)>(columns);
}

// Calls visit(position, rule, its vector in each of `columns`) for every role.
template <size_t position = 0, class Visit, class... Columns>
void for_each_role(const Visit& visit, Columns&... columns) {
  visit(position, std::get<position>(role_table), std::get<position>(columns)...);
  if constexpr (position + 1 < role_count) for_each_role<position + 1>(visit, columns...);
}

}  // namespace coppice
