#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "config/grid.h"
#include "config/job.h"
#include "config/key_table.h"
#include "config/stopping_scorer.h"

namespace coppice {
namespace {

using Kind = Value::Kind;

// Then the scorer and the metric follow from that objective, and stay open.
bool has_other_objective(const Job& job, Task task) {
  return std::ranges::any_of(job.task_hint.objectives,
                             [&](ObjectiveId id) { return id != objective_of(task).id; }) ||
         task > Task::regression;
}

Job with_task_defaults(Job job, std::optional<Task> task) {
  if (!task) return job;
  job.task_hint.task = task;
  if (!job.search) return job;
  SearchSpec& search = *job.search;
  if (search.scoring.empty() && !has_other_objective(job, *task))
    search.scoring = {job.default_scorer(*task)};
  search.cv.kind = job.fold_kind(*task);
  return job;
}

Value default_value(const Parameter& parameter, std::optional<Task> task) {
  const std::string_view for_task =
      task ? parameter.fallback.by_task.at(static_cast<std::size_t>(*task)) : "";
  return plain_scalar(for_task.empty() ? parameter.fallback.value : for_task);
}

Value params_value(const Job& job, std::optional<Task> task) {
  Value map{.kind = Kind::map};
  for (const Parameter& parameter : parameters()) {
    if (!parameter.belongs_to(job.type) || job.grid->always_varies(parameter)) continue;
    const Setting* setting = job.grid->fixed_setting(parameter);
    if (setting == nullptr && job.is_auto()) continue;  // spelt out, it would be fixed
    // Spelt out, the task's metric would take the scorer's place.
    const bool stays_open = parameter.name == "eval_metric" &&
                            (stopping_scorer(job) || (task && has_other_objective(job, *task)));
    map.entries.push_back({text_scalar(job.grid->spelling(parameter)),
                           setting != nullptr ? setting->field.value
                                              : default_value(parameter, stays_open ? std::nullopt : task)});
  }
  return map;
}

Value grid_value(const Grid& grid) {
  Value list{.kind = Kind::list};
  for (const SubGrid& sub_grid : grid.sub_grids()) {
    Value& map = list.items.emplace_back(Value{.kind = Kind::map});
    for (const Axis& axis : sub_grid.axes) {
      Value values{.kind = Kind::list};
      for (const Setting& setting : axis.settings) values.items.push_back(setting.field.value);
      map.entries.push_back({text_scalar(axis.name()), axis.range ? axis.range->field.value : values});
    }
  }
  return list.items.size() == 1 ? list.items.front() : list;
}

Value value_of(const JobKey& key, const Job& job, std::optional<Task> task) {
  if (key.path == "model.params") return params_value(job, task);
  if (key.path == "search.grid") return grid_value(*job.grid);
  return key.binding.write(job);
}

// Adds the entry, and the sections that lead to it, if they are absent.
Value& entry_at(std::string_view path, Value& document) {
  if (path.empty()) return document;
  if (Value* found = document.find(path)) return *found;
  Value& section = entry_at(section_of(path), document);
  section.kind = Kind::map;
  return section.entries.emplace_back(MapEntry{text_scalar(last_name_of(path)), {}}).value;
}

// Sections, parameters and sub-grids get a line each.
void write_block(const Value& map, std::size_t depth, std::string& text) {
  const std::string indent(2 * depth, ' ');
  for (const auto& [key, value] : map.entries) {
    text += indent + key.text + ":";
    if (!value.entries.empty() && depth < 2) {
      text += '\n';
      write_block(value, depth + 1, text);
    } else if (!value.items.empty() && value.items.front().is(Kind::map) && depth < 2) {
      text += '\n';
      for (const Value& item : value.items) text += fmt::format("{}  - {}\n", indent, yaml_text(item));
    } else {
      text += fmt::format(" {}\n", yaml_text(value));
    }
  }
}

}  // namespace

std::string to_yaml(const Job& job, std::optional<Task> task) {
  const Job filled = with_task_defaults(job, task);
  Value document;
  for (const JobKey& key : job_keys()) {
    if (job.search || !key.path.starts_with("search."))
      entry_at(key.path, document) = value_of(key, filled, task);
  }
  std::string text;
  write_block(document, 0, text);
  return text;
}

}  // namespace coppice
