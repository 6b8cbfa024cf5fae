#include "config/task_demands.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "config/document.h"
#include "config/grid.h"

namespace coppice {
namespace {

constexpr std::array all_tasks = {Task::binary, Task::multiclass, Task::regression, Task::ranking,
                                  Task::survival};

std::string tasks_text(TaskSet tasks) {
  Names names;
  for (const Task task : all_tasks) {
    if (tasks.has(task)) names.push_back(name_of(task));
  }
  return listed(names);
}

std::string_view alternative_for_multiclass(Scorer scorer) {
  switch (scorer) {
    case Scorer::roc_auc:
    case Scorer::average_precision:
      return "for multiclass, use roc_auc_ovr";
    case Scorer::precision:
      return "for multiclass, use precision_macro or precision_weighted";
    case Scorer::recall:
      return "for multiclass, use recall_macro or recall_weighted";
    case Scorer::f1:
      return "for multiclass, use f1_macro or f1_weighted";
    default:
      return "";
  }
}

std::string_view alternative(EvalMetric metric) {
  if (metric == EvalMetric::error || metric == EvalMetric::merror) {
    return "use error for binary and merror for multiclass";
  }
  return "the usual ones are logloss for binary, mlogloss for multiclass and rmse for regression";
}

class Collector {
 public:
  explicit Collector(Job& job) : job_(job) {}

  void add_keys(const Value& document) {
    const auto field = [&](const char* path) { return Field{value_at(document, path), path}; };
    if (job_.search) {
      const std::vector<Field> names = field("search.scoring").items();
      for (std::size_t i = 0; i < job_.search->scoring.size(); ++i)
        add_scorer(job_.search->scoring[i], names[i]);
      if (job_.search->cv.kind == FoldKind::stratified) {
        demand(classes_only, field("search.cv.kind"), "for regression, use kfold");
      } else if (job_.search->cv.kind == FoldKind::stratified_group) {
        demand(classes_only, field("search.cv.kind"), "for regression, use group");
      }
    }
    if (job_.data.positive_label) demand(binary_only, field("data.positive_label"));
    if (job_.data.offset) demand(~multiclass_only, field("data.offset"), "each class would need its own");
    if (job_.threshold != 0.5 || job_.threshold_scorer) demand(binary_only, field("model.threshold"));
    if (job_.threshold_scorer && depends_on_positive_class(*job_.threshold_scorer))
      job_.task_hint.needs_positive_label = true;
    if (job_.calibration) demand(binary_only, field("model.calibration"));
  }

  // `params` are the defaults but for this setting.
  void add_setting(const Setting& setting, const Params& params) {
    const Field& field = setting.field;
    if (params.objective) {
      decide(only(objective_of(*params.objective).task), field);
      job_.task_hint.objectives.push_back(*params.objective);
    }
    if (params.criterion != Impurity::by_task) {
      decide(params.criterion == Impurity::squared_error ? regression_only : classes_only, field);
    }
    for (std::size_t i = 0; i < params.eval_metrics.size(); ++i) {
      demand(tasks_of(params.eval_metrics[i]), field.items()[i], alternative(params.eval_metrics[i]));
    }
    if (params.scale_pos_weight != 1.0) {
      job_.task_hint.needs_positive_label = true;
      demand(params.scale_pos_weight ? one_output_only : binary_only, field,
             "to weigh the rows of another task, use data.weight");
    }
    if (params.base_score && (*params.base_score <= 0 || *params.base_score >= 1)) {
      demand(~binary_only, field, "for binary it is a probability, in (0, 1)");
    }
    if (params.class_weight.kind != ClassWeight::Kind::none) {
      demand(classes_only, field, "to weigh the rows of a regression, use data.weight");
    }
  }

  // A demand that also chooses the task, where the labels would leave it open.
  void decide(TaskSet tasks, const Field& field, std::string_view advice = {}) {
    demand(tasks, field, advice);
    narrow_hint(tasks, field);
  }

 private:
  void add_scorer(Scorer scorer, const Field& field) {
    const TaskSet tasks = tasks_of(scorer);
    demand(tasks, field, alternative_for_multiclass(scorer));
    if (depends_on_positive_class(scorer)) job_.task_hint.needs_positive_label = true;
    // The labels say how many classes there are. If there are too many for f1, the demand names f1_macro.
    narrow_hint((tasks & ~classes_only).empty() ? classes_only : tasks, field);
  }

  void narrow_hint(TaskSet tasks, const Field& field) {
    if (tasks == one_output_only || (open_ & tasks) == open_) return;
    open_ = open_ & tasks;
    TaskHint& hint = job_.task_hint;
    hint.needs_classes = (open_ & ~classes_only).empty();
    hint.source = field.key;
    for (const Task task : all_tasks) {
      if (open_ == only(task)) hint.task = task;
    }
  }

  void demand(TaskSet tasks, const Field& field, std::string_view advice = {}) {
    std::vector<TaskDemand>& demands = job_.task_demands;
    if (std::ranges::count(demands, tasks, &TaskDemand::tasks) > 0) return;  // the first speaks for all
    const std::string setting = field.value.is_collection()
                                    ? field.key
                                    : fmt::format("{} {}", field.key, in_quotes(field.value.text));
    TaskDemand added{tasks, field.value.place.text(), setting, std::string(advice)};
    for (const TaskDemand& earlier : demands) {
      if (!(earlier.tasks & tasks).empty()) continue;
      const std::string& fix = added.advice.empty() ? earlier.advice : added.advice;
      throw InputError("{}: {} is for {} tasks, but {} ({}) is for {} tasks; change one of them{}",
                       added.place, added.setting, tasks_text(tasks), earlier.setting, earlier.place,
                       tasks_text(earlier.tasks), fix.empty() ? "" : " (" + fix + ")");
    }
    demands.push_back(std::move(added));
  }

  Job& job_;
  TaskSet open_;  // the tasks that the deciding settings leave
};

}  // namespace

void derive_task(const Value& document, Job& job) {
  Collector collector(job);
  if (job.task_hint.task) {
    collector.decide(only(*job.task_hint.task), {value_at(document, "model.task"), "model.task"});
  }
  for (const Setting* setting : job.grid->settings_in_use()) {
    collector.add_setting(*setting, job.grid->defaults_with(*setting));
  }
  collector.add_keys(document);
  TaskHint& hint = job.task_hint;
  if (hint.task && hint.task > Task::regression && hint.objectives.empty())
    hint.objectives = {objective_of(*hint.task).id};
}

void check_job_fits_task(const Job& job, Task task) {
  for (const TaskDemand& demand : job.task_demands) {
    if (demand.tasks.has(task)) continue;
    throw InputError("{}: {} is for {} tasks, but this one is {}; {}", demand.place, demand.setting,
                     tasks_text(demand.tasks), name_of(task),
                     demand.advice.empty() ? "change it, or set model.task" : demand.advice);
  }
}

}  // namespace coppice
