#include "config/grid.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "config/foreign_params.h"
#include "config/key_table.h"

namespace coppice {
namespace {

using Kind = Value::Kind;

bool means_default(const Parameter& parameter, const Field& field) {
  return field.is_null() && !parameter.type.null_is_a_value;
}

[[noreturn]] void refuse_unknown(const Value& name, ModelType model) {
  const ModelType other = model == ModelType::forest ? ModelType::boosting : ModelType::forest;
  if (find_parameter(name.text, other) != nullptr || find_foreign_parameter(name.text, other) != nullptr) {
    name.place.refuse(
        fmt::format("{0} is a {1} parameter, but model.type is {2}; leave it out or use type: {1}",
                    in_quotes(name.text), name_of(other), name_of(model)));
  }
  Names known;
  for (const Parameter& parameter : parameters()) {
    if (parameter.belongs_to(model)) known.push_back(parameter.name);
  }
  const JobKey* key = find_key_named(name.text);
  name.place.refuse(fmt::format("unknown {} parameter {}; {}", name_of(model), in_quotes(name.text),
                                key != nullptr ? where_it_belongs(key->path) : suggestion(name.text, known)));
}

}  // namespace

GridValue grid_value_of(const std::string& name, const Value& value) {
  const std::string python = python_text(value);
  if (value.is(Kind::null)) return {name, "", python, json_text(value)};
  return {name, value.is(Kind::text) ? value.text : python, python, json_text(value)};
}

const Axis* SubGrid::find(const Parameter& parameter) const {
  const auto found = std::ranges::find(axes, &parameter, &Axis::parameter);
  return found == axes.end() ? nullptr : &*found;
}

Grid::Grid(ModelType model, std::uint64_t seed, const Value& params, const Value& grid, bool is_random,
           const Log& log)
    : model_(model), seed_(seed), defaults_(default_params(model)) {
  defaults_.random_state = seed;
  read_params(params);

  const Field whole_grid{grid, "search.grid"};
  for (const Field& sub_grid : whole_grid.items()) sub_grids_.push_back(read_sub_grid(sub_grid, is_random));
  if (sub_grids_.empty()) whole_grid.refuse("is an empty list; leave it out to score model.params alone");
  count_combinations(whole_grid, is_random);
  if (model == ModelType::forest) {
    for (const SubGrid& sub_grid : sub_grids_) check_bootstrap(sub_grid);
  }
  note_unused(params, log);
}

// Null for a foreign parameter.
const Parameter* Grid::identify(const Value& name) const {
  const Parameter* parameter = find_parameter(name.text, model_);
  if (parameter == nullptr && find_foreign_parameter(name.text, model_) == nullptr)
    refuse_unknown(name, model_);
  return parameter;
}

void Grid::check_spelling(const Parameter& parameter, const Value& name) {
  const Value& first = spellings_.emplace(&parameter, name).first->second;
  if (first.text == name.text) return;
  name.place.refuse(fmt::format("{} and {} ({}) are two names of one parameter; use only one of them",
                                in_quotes(name.text), in_quotes(first.text), first.place.text()));
}

Setting Grid::read_setting(const Parameter* parameter, const Value& name, const Field& field) const {
  if (parameter == nullptr) {
    check_harmless(*find_foreign_parameter(name.text, model_), field);
    return {nullptr, field, [](Params&) {}};
  }
  if (means_default(*parameter, field)) return {parameter, field, default_setter(*parameter, seed_)};
  return {parameter, field, parameter->type.read(field)};
}

void Grid::read_params(const Value& params) {
  if (!params.is(Kind::map) && !params.is(Kind::null)) {
    Field{params, "model.params"}.expected("a map, such as {max_depth: 4}");
  }
  fixed_ = defaults_;
  for (const auto& [name, value] : params.entries) {
    const Parameter* parameter = identify(name);
    Setting setting = read_setting(parameter, name, Field{value, "model.params." + name.text}.unquoted());
    // get_params() lists learning_rate as None beside a value for eta.
    if (parameter == nullptr || means_default(*parameter, setting.field)) continue;
    check_spelling(*parameter, name);
    setting.set(fixed_);
    fixed_settings_.push_back(std::move(setting));
  }
}

Axis Grid::read_axis(const Value& name, const Value& list, bool is_random) {
  const Parameter* parameter = identify(name);
  if (parameter != nullptr) check_spelling(*parameter, name);
  const Field values{list, "search.grid." + name.text};
  if (values.is_null() || (list.is(Kind::list) && list.items.empty())) {
    values.refuse("has no values; list at least one in [ ], which may be null");
  }
  Axis axis{.range = read_distribution(values)};
  std::vector<Field> items = values.items();
  if (axis.range) {
    if (!is_random)
      values.refuse("is a range, which needs search.strategy: random or auto; or list its values");
    if (parameter == nullptr) values.refuse("has no effect here, so it cannot have a range; leave it out");
    items.assign(axis.range->ends.begin(), axis.range->ends.end());
  }
  for (const Field& item : items) {
    axis.settings.push_back(read_setting(parameter, name, item.unquoted()));
    axis.shown.push_back(grid_value_of(name.text, axis.settings.back().field.value));
  }
  if (axis.range) {
    // Whole ends do not show that the parameter takes the numbers between them.
    for (const double share : {0.0, 0.371, 0.999}) {
      Field between = axis.range->at(share);
      between.key = fmt::format("a draw of {} (`int` draws whole numbers)", between.key);
      parameter->type.read(between);
    }
  }
  return axis;
}

SubGrid Grid::read_sub_grid(const Field& field, bool is_random) {
  if (!field.value.is(Kind::map) && !field.is_null()) {
    field.expected("a map such as {max_depth: [4, 8]}, or a list of such maps");
  }
  SubGrid sub_grid;
  for (const auto& [name, list] : field.value.entries)
    sub_grid.axes.push_back(read_axis(name, list, is_random));
  std::ranges::sort(sub_grid.axes, {}, &Axis::name);
  return sub_grid;
}

// A sub-grid holds every combination, so one value of each that clash is enough.
void Grid::check_bootstrap(const SubGrid& sub_grid) const {
  const auto first_where = [&](std::string_view name, const auto& holds) -> const Setting* {
    const Parameter& parameter = *find_parameter(name, model_);
    std::span<const Setting> settings;
    if (const Setting* fixed = fixed_setting(parameter)) settings = {fixed, 1};
    if (const Axis* axis = sub_grid.find(parameter)) settings = axis->settings;
    for (const Setting& setting : settings) {
      if (holds(defaults_with(setting))) return &setting;
    }
    return nullptr;
  };
  const Setting* off = first_where("bootstrap", [](const Params& params) { return !params.bootstrap; });
  if (off == nullptr) return;
  for (const std::string_view name : {"max_samples", "oob_score"}) {
    const auto needs_it = [](const Params& params) { return params.max_samples || params.oob_score; };
    if (const Setting* setting = first_where(name, needs_it)) {
      setting->field.refuse(fmt::format(
          "needs bootstrap, but {} is false ({}); leave one out, or keep them apart with a list of grids",
          off->field.key, off->field.value.place.text()));
    }
  }
}

void Grid::note_unused(const Value& params, const Log& log) const {
  std::set<std::string> foreign;
  const auto add = [&](const std::string& name, bool is_null) {
    const ForeignParameter* parameter = find_foreign_parameter(name, model_);
    if (parameter == nullptr) return;
    const bool points_on = !is_null && !parameter->instead.empty() && parameter->harmless.empty();
    foreign.insert(points_on ? fmt::format("{} (see {})", name, parameter->instead) : name);
  };
  for (const auto& [name, value] : params.entries) add(name.text, value.is(Kind::null));
  for (const SubGrid& sub_grid : sub_grids_) {
    for (const Axis& axis : sub_grid.axes) add(axis.name(), false);
  }
  if (!foreign.empty()) {
    log.note("parameters with no effect here: " + listed(Names(foreign.begin(), foreign.end()), "and"));
  }
  for (const Setting& setting : fixed_settings_) {
    if (always_varies(*setting.parameter)) log.note("search.grid overrides " + setting.field.key);
  }
}

std::vector<const Setting*> Grid::settings_in_use() const {
  std::vector<const Setting*> settings;
  for (const Setting& setting : fixed_settings_) {
    if (!always_varies(*setting.parameter)) settings.push_back(&setting);
  }
  for (const SubGrid& sub_grid : sub_grids_) {
    for (const Axis& axis : sub_grid.axes) {
      if (axis.parameter() == nullptr) continue;
      for (const Setting& setting : axis.settings) settings.push_back(&setting);
    }
  }
  return settings;
}

bool Grid::always_varies(const Parameter& parameter) const {
  return std::ranges::all_of(sub_grids_,
                             [&](const SubGrid& sub_grid) { return sub_grid.find(parameter) != nullptr; });
}

const Setting* Grid::fixed_setting(const Parameter& parameter) const {
  const auto found = std::ranges::find(fixed_settings_, &parameter, &Setting::parameter);
  return found == fixed_settings_.end() ? nullptr : &*found;
}

std::string Grid::spelling(const Parameter& parameter) const {
  const auto found = spellings_.find(&parameter);
  return found == spellings_.end() ? std::string(parameter.name) : found->second.text;
}

Params Grid::defaults_with(const Setting& setting) const {
  Params params = defaults_;
  setting.set(params);
  return params;
}

}  // namespace coppice
