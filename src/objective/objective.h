// An objective as the host sees it: the loss that boosting lowers. The task only says what the labels are.
// Each objective's own file is in kernels/api/objectives.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "base/task.h"
#include "kernels/api/objective_table.h"

namespace coppice {

// Made from a row of ObjectiveTable.
struct Objective {
  ObjectiveId id;
  ObjectiveFacts facts;
  Task task;
  LinkKind link;
  double (*predict)(double margin);
  double (*margin_of)(double base_score);
  double (*intercept)(LabelSummary labels);

  bool takes_label(float label) const {
    const LabelRange& range = facts.labels;
    return label >= range.low && label <= range.high && (!range.are_whole || label == std::trunc(label));
  }
};

std::span<const Objective> objectives();

const Objective* find_objective(std::string_view name);  // or alias; null if there is none

inline const Objective& objective_of(ObjectiveId id) { return objectives()[static_cast<size_t>(id)]; }

// The one that is chosen, or else the task's default.
const Objective& objective_of(Task task, std::optional<ObjectiveId> chosen = std::nullopt);

}  // namespace coppice
