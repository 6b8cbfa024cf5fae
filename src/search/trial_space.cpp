#include "search/trial_space.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "config/grid.h"
#include "kernels/api/random.h"

namespace coppice {
namespace {

constexpr size_t start_count = 9;

struct Dimension {
  enum class Kind : uint8_t {
    share,
    columns,
    whole,
    rows,
    cut,
    statistics
  };  // `rows` are multiplied by a row's hessian
  std::string_view name;
  Kind kind;
  double low;  // values lie evenly in their logarithm
  double high;
  std::array<double, start_count> starts;
};

std::span<const Dimension> dimensions_of(ModelType type) {
  using enum Dimension::Kind;
  // clang-format off
  static constexpr auto boosting = std::to_array<Dimension>({
      {"max_leaves",          whole,      4,    1024, {16, 28,  64,  12,  96,  24,  8,   48,  200}},
      {"max_depth",           whole,      2,    16,   {4,  10,  6,   8,   14,  5,   4,   9,   12}},
      {"min_child_weight",    rows,       0.2,  100,  {5,  2,   2,   2,   8,   1,   5,   20,  2}},
      {"reg_lambda",          rows,       0.1,  100,  {5,  2,   1,   0.5, 4,   0.5, 2,   10,  10}},
      {"subsample",           share,      0.5,  1,    {1,  1,   0.85, 0.9, 0.9, 0.8, 1,  0.7, 0.8}},
      {"colsample_bytree",    columns,    0.2,  1,    {0.7, 0.8, 0.6, 1,  0.9, 1,   0.5, 1,   0.7}},
      {"colsample_bynode",    share,      0.15, 1,    {1,  0.8, 0.9, 0.6, 0.5, 0.4, 1,   0.7, 0.3}},
      {"max_cat_to_onehot",   cut,        1,    10,   {1,  6,   6,   6,   6,   2,   6,   2,   6}},
      {"category_statistics", statistics, 1,    10,   {1,  3,   3,   5,   3,   1,   8,   1.5, 5}},
  });
  static constexpr auto forest = std::to_array<Dimension>({
      {"max_features",        share,      0.02, 1,    {0.2, 0.3, 0.1, 0.6, 0.3, 0.05, 1,   0.15, 0.5}},
      {"min_samples_leaf",    whole,      1,    64,   {32,  3,   1,   8,   1,   2,    16,  5,    2}},
      {"max_samples",         share,      0.2,  1,    {0.2, 1,   1,   0.7, 1,   1,    0.5, 1,    0.5}},
      {"category_statistics", statistics, 1,    10,   {1,   3,   1,   5,   3,   8,    3,   5,    1.5}},
  });
  // clang-format on
  return type == ModelType::boosting ? std::span<const Dimension>(boosting) : forest;
}

double unit_draw(uint64_t key) { return static_cast<double>(key >> 11U) * 0x1p-53; }

uint64_t key_for(uint64_t key, std::string_view name) {
  for (const char letter : name) key = derive_key(key, static_cast<uint64_t>(letter));
  return key;
}

double within_unit(double share) { return std::clamp(share, 0.0, 1 - 1e-9); }

// So that a user can type it.
std::string real_text(double value) {
  const std::string text = fmt::format("{:.2g}", value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string value_of(const Dimension& dimension, double share, const SearchedTable& table) {
  const double value = dimension.low * portable_exp(share * portable_log(dimension.high / dimension.low));
  switch (dimension.kind) {
    case Dimension::Kind::whole:
      return std::to_string(std::lround(value));
    case Dimension::Kind::rows:
      return real_text(value * table.hessian);
    case Dimension::Kind::columns:  // a wide table is searched a part at a time
      return real_text(value * std::min(1.0, std::sqrt(150 / table.entries_per_row)));
    case Dimension::Kind::cut:
      return share < 0.5 || table.most_categories == 0 ? "4" : "256";
    case Dimension::Kind::statistics: {
      if (table.statistic_features[1] == 0) return "none";
      // They are likelier to pay where the trees see rare values as one.
      const bool is_pooled = table.most_categories >= max_codes;
      if (share < (is_pooled ? 0.1 : 0.6)) return "none";
      const bool has_pairs = table.statistic_features[2] > table.statistic_features[1];
      return share < (is_pooled ? 0.3 : 0.8) || !has_pairs ? "single" : "pairs";
    }
    default:
      return real_text(value);
  }
}

// Our own settings of one candidate. The job's come first.
class Settings {
 public:
  Settings(const Job& job, const SubGrid& sub_grid)
      : job_(job), sub_grid_(sub_grid), candidate_{job.grid->fixed()} {}

  void offer(std::string_view name, const std::string& text) {
    const Parameter* parameter = find_parameter(name, job_.type);
    if (parameter == nullptr || job_.grid->fixed_setting(*parameter) != nullptr ||
        sub_grid_.find(*parameter) != nullptr)
      return;
    const Field field{plain_scalar(text), std::string(name)};
    parameter->type.read(field)(candidate_.params);
    candidate_.grid_values.push_back(grid_value_of(job_.grid->spelling(*parameter), field.value));
  }

  void take(const Axis& axis, double share) {
    if (axis.range) {
      const Field field = axis.range->at(share);
      axis.parameter()->type.read(field)(candidate_.params);
      candidate_.grid_values.push_back(grid_value_of(axis.name(), field.value));
      return;
    }
    const auto position = static_cast<size_t>(share * static_cast<double>(axis.settings.size()));
    axis.settings[position].set(candidate_.params);
    candidate_.grid_values.push_back(axis.shown[position]);
  }

  const Params& params() const { return candidate_.params; }

  Candidate sorted() && {
    std::ranges::sort(candidate_.grid_values, {}, &GridValue::name);
    return std::move(candidate_);
  }

 private:
  const Job& job_;
  const SubGrid& sub_grid_;
  Candidate candidate_;
};

}  // namespace

int64_t TrialSpace::starts() const { return start_count; }

TrialPoint TrialSpace::start(int64_t trial, uint64_t key) const {
  const std::vector<SubGrid>& sub_grids = job_.grid->sub_grids();
  TrialPoint point{trial % sub_grids.size()};
  for (const Dimension& dimension : dimensions_of(job_.type)) {
    point.shares[std::string(dimension.name)] =
        trial >= starts() ? unit_draw(key_for(key, dimension.name))
                          : within_unit(portable_log(dimension.starts.at(trial) / dimension.low) /
                                        portable_log(dimension.high / dimension.low));
  }
  // Steps of the golden ratio cover a range evenly at any length.
  for (const Axis& axis : sub_grids[point.sub_grid].axes) {
    const double turns =
        unit_draw(key_for(job_.seed, axis.name())) + 0.6180339887498949 * static_cast<double>(trial);
    point.shares["grid." + axis.name()] = trial == 0 ? 0 : turns - std::floor(turns);
  }
  constexpr double usual_rows = 20'000;
  return trial == 0 || table_.rows <= usual_rows ? point : larger(point, std::sqrt(table_.rows / usual_rows));
}

TrialPoint TrialSpace::larger(TrialPoint point, double factor) const {
  if (job_.type == ModelType::forest) return point;
  const auto move = [&](const char* name, double by) {
    const Dimension& dimension = *std::ranges::find(dimensions_of(job_.type), name, &Dimension::name);
    point.shares[name] =
        within_unit(point.shares[name] + portable_log(by) / portable_log(dimension.high / dimension.low));
  };
  move("max_leaves", factor);
  move("max_depth", std::sqrt(factor));
  return point;
}

TrialPoint TrialSpace::near(TrialPoint point, uint64_t key) const {
  for (auto& [name, share] : point.shares) {
    const uint64_t own = key_for(key, name);
    const double kind = unit_draw(derive_key(own, 0));
    if (kind < 0.07) {
      share = unit_draw(derive_key(own, 1));
    } else if (kind < 0.7) {
      share = within_unit(share + 0.4 * (unit_draw(derive_key(own, 1)) - unit_draw(derive_key(own, 2))));
    }
  }
  return point;
}

Candidate TrialSpace::candidate(const TrialPoint& point, const TrialLength& length, int64_t trial) const {
  const SubGrid& sub_grid = job_.grid->sub_grids()[point.sub_grid];
  Settings settings(job_, sub_grid);
  for (const Axis& axis : sub_grid.axes) settings.take(axis, point.shares.at("grid." + axis.name()));
  for (const Dimension& dimension : dimensions_of(job_.type)) {
    if (dimension.name == "max_samples" && !settings.params().bootstrap) continue;
    if (dimension.kind == Dimension::Kind::statistics && job_.task_hint.statistics == StatisticsLevel::none)
      continue;
    settings.offer(dimension.name, value_of(dimension, point.shares.at(std::string(dimension.name)), table_));
  }
  settings.offer("grow_policy", "lossguide");
  settings.offer("learning_rate", real_text(length.learning_rate));
  settings.offer("n_estimators", std::to_string(length.n_estimators));
  settings.offer("early_stopping_rounds", std::to_string(length.patience));
  settings.offer("random_state", std::to_string(job_.seed % 1'000'000'000 + trial));
  return std::move(settings).sorted();
}

std::vector<std::string> TrialSpace::names() const {
  std::set<std::string> names;
  for (int64_t trial = 0; trial < std::ssize(job_.grid->sub_grids()); ++trial) {
    for (const GridValue& value : candidate(start(trial, 0), {1, 1, 1}, trial).grid_values)
      names.insert(value.name);
  }
  for (std::string& name : job_.grid_names()) names.insert(std::move(name));
  return {names.begin(), names.end()};
}

Candidates largest_trials(const Job& job, const Log& /*log*/) {
  std::vector<Candidate> all;
  const auto add = [&](const SubGrid& sub_grid, const Setting* setting) {
    Settings settings(job, sub_grid);
    for (const Axis& axis : sub_grid.axes) settings.take(axis, 0);
    settings.offer("n_estimators", "500");
    settings.offer("early_stopping_rounds", "1");
    settings.offer("max_features", "1.0");
    if (job.type == ModelType::boosting) settings.offer("max_depth", "16");
    settings.offer("max_leaves", "1024");
    Candidate candidate = std::move(settings).sorted();
    if (setting != nullptr) setting->set(candidate.params);
    for (const StatisticsLevel level : std::set{StatisticsLevel::none, job.task_hint.statistics})
      all.emplace_back(candidate).params.category_statistics = level;
  };
  for (const SubGrid& sub_grid : job.grid->sub_grids()) {
    add(sub_grid, nullptr);
    for (const Axis& axis : sub_grid.axes) {
      if (axis.range && axis.parameter()->name == "max_bin")
        axis.range->field.refuse("takes a list under search.strategy: auto, as the rows are binned for each");
      for (const Setting& setting : axis.settings) add(sub_grid, &setting);
    }
  }
  return {std::ssize(all), [all](int64_t index) { return all.at(index); }};
}

}  // namespace coppice
