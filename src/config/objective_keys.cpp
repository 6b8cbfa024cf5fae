#include "config/objective_keys.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/document.h"
#include "config/grid.h"

namespace coppice {
namespace {

// Of model.params and of every sub-grid.
std::vector<MapEntry*> parameter_entries(Value& document) {
  std::vector<MapEntry*> entries;
  const auto add = [&](Value& map) {
    for (MapEntry& entry : map.entries) {
      if (!entry.value.is(Value::Kind::null)) entries.push_back(&entry);
    }
  };
  if (Value* params = document.find("model.params")) add(*params);
  if (Value* grid = document.find("search.grid")) {
    add(*grid);
    std::ranges::for_each(grid->items, add);
  }
  return entries;
}

Value& entry_in(Value& map, std::string_view key) {
  if (map.is(Value::Kind::null)) map.kind = Value::Kind::map;
  Value* found = map.find(key);
  return found != nullptr
             ? *found
             : map.entries.emplace_back(MapEntry{text_scalar(key, map.place), {.place = map.place}}).value;
}

bool counts_features(const Params& params) {
  const auto is_number = [](const FeatureName& feature) { return feature.position >= 0; };
  return !params.monotone_constraints.by_position.empty() ||
         std::ranges::any_of(params.monotone_constraints.by_name,
                             [&](const auto& one) { return is_number(one.first); }) ||
         std::ranges::any_of(params.interaction_constraints,
                             [&](const auto& list) { return std::ranges::any_of(list, is_number); });
}

}  // namespace

void spell_out_lightgbm_names(Value& document, const Log& log) {
  if (value_at(document, "model.type").text == "forest") return;
  const auto is_spelt = [&](std::string_view name) {
    return std::ranges::any_of(parameter_entries(document),
                               [&](const MapEntry* entry) { return entry->key.text == name; });
  };
  const auto imply = [&](std::string_view name, std::string_view value) {
    if (is_spelt(name) || std::ranges::any_of(find_parameter(name, ModelType::boosting)->aliases, is_spelt))
      return false;
    entry_in(entry_in(entry_in(document, "model"), "params"), name) = plain_scalar(value, document.place);
    return true;
  };
  if (is_spelt("num_leaves") || is_spelt("num_leaf")) {
    imply("grow_policy", "lossguide");
    imply("max_depth", "0");
  }
  if (is_spelt("bagging_fraction") && imply("bagging_freq", "0"))
    log.note("as in LightGBM, bagging_fraction has no effect without bagging_freq");
  const std::string objective = value_at(document, "model.params.objective").text;
  if (objective != "quantile" && objective != "huber") return;
  const char* const meant = objective == "quantile" ? "quantile_alpha" : "huber_slope";
  for (MapEntry* entry : parameter_entries(document)) {
    if (entry->key.text == "alpha") entry->key.text = meant;
  }
  imply(meant, "0.9");
}

void check_objective_keys(const Value& document, Job& job) {
  const auto field = [&](const char* path) { return Field{value_at(document, path), path}; };
  const DataSpec& data = job.data;
  TaskHint& hint = job.task_hint;
  const auto all_objectives = [&](auto holds) {
    return !hint.objectives.empty() &&
           std::ranges::all_of(hint.objectives, [&](ObjectiveId id) { return holds(objective_of(id)); });
  };
  if (job.type == ModelType::forest) {
    for (const char* path : {"data.offset", "data.exposure", "model.init_from"}) {
      if (!field(path).is_null())
        field(path).refuse("is for boosting alone; leave it out, or use model.type: boosting");
    }
    if (hint.task == Task::ranking || hint.task == Task::survival)
      field("model.type").refuse("must be boosting for this task");
  }
  if (data.offset && data.exposure)
    field("data.offset").refuse("and data.exposure are both set; add the exposure's logarithm to the offset");
  if (data.exposure && !all_objectives([](const Objective& each) { return each.link == LinkKind::log; }))
    field("data.exposure")
        .refuse("needs an objective with a log link, such as count:poisson; or use data.offset");
  if (data.event.has_value() != (hint.task == Task::survival)) {
    field("data.event")
        .refuse(data.event ? "is for survival:aft alone; set that objective"
                           : "is required for survival; name the column that is 1 for an observed time and 0 "
                             "for a lower bound");
  }
  if (hint.task == Task::ranking && !data.group)
    field("data.group").refuse("is required for ranking; name the column of the queries");
  if (job.init_from && data.has_many_searches())
    field("model.init_from").refuse("is for one search, without a list of labels or data.for_each");

  bool has_interactions = false;
  bool states_statistics = false;
  for (const Setting* setting : job.grid->settings_in_use()) {
    const Params params = job.grid->defaults_with(*setting);
    hint.statistics = std::max(hint.statistics, params.category_statistics);
    has_interactions = has_interactions || !params.interaction_constraints.empty();
    hint.counts_features = hint.counts_features || counts_features(params);
    states_statistics = states_statistics || setting->parameter->name == "category_statistics";
    if (hint.statistics != StatisticsLevel::none && (has_interactions || job.init_from))
      setting->field.refuse(
          "does not fit: category_statistics go with neither interaction_constraints nor model.init_from");
    if (params.oob_score && job.ensemble() != EnsembleKind::none)
      setting->field.refuse("is for a refitted forest; set search.ensemble: none");
    if (params.base_score <= 0.0 && params.base_score &&
        all_objectives([](const Objective& each) { return each.link == LinkKind::log; }))
      setting->field.expected("above 0, as it is a prediction under a log link");
    if (params.class_weight.kind == ClassWeight::Kind::balanced_subsample && job.type == ModelType::boosting)
      setting->field.expected("balanced or a map, for boosting");
    if (params.quantile_alpha.size() < 2) continue;
    const bool varies = std::ranges::any_of(
        job.grid->sub_grids(), [&](const SubGrid& grid) { return grid.find(*setting->parameter); });
    if (varies || !all_objectives([](const Objective& each) { return each.id == id_of<QuantileError>; }))
      setting->field.refuse(
          "lists several quantiles, which needs reg:quantileerror, and the same list for all candidates");
    hint.quantiles = params.quantile_alpha;
  }
  if (job.is_auto() && !states_statistics && !has_interactions && !job.init_from)
    hint.statistics = StatisticsLevel::pairs;
}

}  // namespace coppice
