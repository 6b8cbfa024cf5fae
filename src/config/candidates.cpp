// The part of Grid that makes candidates: every combination in turn.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <stdexcept>

#include "base/text.h"
#include "config/grid.h"

namespace coppice {
namespace {

constexpr std::int64_t max_candidates = 1'000'000;

double combinations_in(const SubGrid& sub_grid) {
  double size = 1;  // an integer could overflow
  for (const Axis& axis : sub_grid.axes) size *= static_cast<double>(axis.settings.size());
  return size;
}

// None unless the value is a number, or stands for no limit.
std::optional<double> place_on_line(const Parameter& parameter, const Value& value) {
  const bool is_limit = parameter.name == "max_depth" || parameter.name == "max_leaves";
  if (is_limit && value.number == 0) return std::numeric_limits<double>::infinity();
  return value.is_number() ? std::optional(value.number) : std::nullopt;
}

bool accepts(const Parameter& parameter, const std::string& spelling) {
  try {
    parameter.type.read({plain_scalar(spelling), std::string(parameter.name)});
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

bool could_go_past(const Parameter& parameter, const Value& value, double place, bool upwards) {
  if (std::isinf(place) || parameter.name == "random_state") return false;
  const double sign = upwards ? 1 : -1;
  const double next = value.number + sign;
  const bool means_no_limit = next == 0 && place_on_line(parameter, plain_scalar("0")) != 0.0;
  if (value.is(Value::Kind::integer) && !means_no_limit && accepts(parameter, number_text(next))) return true;
  return accepts(parameter, fmt::format("{:e}", value.number + sign * std::max(1e-9, value.number * 1e-3)));
}

std::optional<GridEdge> edge_of(const Parameter& parameter, std::span<const SubGrid> sub_grids,
                                const GridValue& shown) {
  const Value value = plain_scalar(shown.python);
  const std::optional<double> place = place_on_line(parameter, value);
  if (!place) return std::nullopt;
  std::set<double> places;
  bool is_drawn = false;
  for (const SubGrid& sub_grid : sub_grids) {
    const Axis* axis = sub_grid.find(parameter);
    if (axis == nullptr) continue;
    is_drawn = is_drawn || axis->range.has_value();
    for (const Setting& setting : axis->settings) {
      if (const auto other = place_on_line(parameter, setting.field.value)) places.insert(*other);
    }
  }
  // Of two values, either is an edge, which says nothing.
  if (places.size() < (is_drawn ? 2U : 3U)) return std::nullopt;
  const bool is_largest = *place >= *places.rbegin();
  if (!is_largest && *place > *places.begin()) return std::nullopt;
  if (!could_go_past(parameter, value, *place, is_largest)) return std::nullopt;
  return GridEdge{shown, is_largest};
}

}  // namespace

void Grid::count_combinations(const Field& grid, bool is_random) {
  for (SubGrid& sub_grid : sub_grids_) {
    sub_grid.first_candidate = static_cast<std::int64_t>(std::min(combinations_, most_numbered));
    combinations_ += combinations_in(sub_grid);
  }
  if (is_random || combinations_ <= max_candidates) return;
  grid.refuse(fmt::format(
      "has {} candidates, over the limit of 1,000,000; list fewer values, or use search.strategy: random",
      combinations_));
}

Candidate Grid::combination(std::int64_t number) const {
  const SubGrid& sub_grid =
      *std::prev(std::ranges::upper_bound(sub_grids_, number, {}, &SubGrid::first_candidate));
  Candidate candidate{fixed_, std::vector<GridValue>(sub_grid.axes.size())};
  auto rest = static_cast<std::size_t>(number - sub_grid.first_candidate);
  for (std::size_t i = sub_grid.axes.size(); i-- > 0;) {  // the last name varies fastest
    const Axis& axis = sub_grid.axes[i];
    const std::size_t position = rest % axis.settings.size();
    rest /= axis.settings.size();
    axis.settings[position].set(candidate.params);
    candidate.grid_values[i] = axis.shown[position];
  }
  return candidate;
}

Candidates grid_candidates(const Job& job) {
  return {static_cast<std::int64_t>(job.grid->combinations()),
          [grid = job.grid](std::int64_t index) { return grid->combination(index); }};
}

std::vector<std::string> Job::grid_names() const {
  std::set<std::string> names;
  for (const SubGrid& sub_grid : grid->sub_grids()) {
    for (const Axis& axis : sub_grid.axes) names.insert(axis.name());
  }
  return {names.begin(), names.end()};
}

std::vector<GridEdge> Job::edges_at(const Candidate& candidate) const {
  std::vector<GridEdge> edges;
  for (const GridValue& value : candidate.grid_values) {
    const Parameter* parameter = find_parameter(value.name, type);
    if (parameter == nullptr) continue;
    if (auto edge = edge_of(*parameter, grid->sub_grids(), value)) edges.push_back(*std::move(edge));
  }
  return edges;
}

}  // namespace coppice
