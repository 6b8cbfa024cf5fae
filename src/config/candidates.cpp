// The part of Grid that makes candidates: every combination in turn, or random draws.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <stdexcept>
#include <unordered_map>

#include "base/text.h"
#include "config/grid.h"
#include "kernels/api/random.h"

namespace coppice {
namespace {

constexpr std::int64_t max_candidates = 1'000'000;
constexpr double most_numbered = 0x1p53;  // past this, draws with replacement never meet

double combinations_in(const SubGrid& sub_grid) {
  double size = 1;  // an integer could overflow
  for (const Axis& axis : sub_grid.axes) size *= static_cast<double>(axis.settings.size());
  return size;
}

bool has_range(const SubGrid& sub_grid) {
  return std::ranges::any_of(sub_grid.axes, [](const Axis& axis) { return axis.range.has_value(); });
}

double share_of(std::uint64_t key) { return static_cast<double>(key >> 11U) * 0x1p-53; }

// By name, so that a parameter's draws stay as they are when another is added.
std::uint64_t key_of(std::uint64_t key, const Axis& axis) {
  for (const char letter : axis.parameter() != nullptr ? axis.parameter()->name : axis.name()) {
    key = derive_key(key, static_cast<std::uint64_t>(letter));
  }
  return key;
}

// The first steps of a Fisher-Yates shuffle, so a larger count keeps the earlier picks.
std::vector<std::int64_t> pick_distinct(std::uint64_t key, std::int64_t count, std::int64_t among) {
  std::unordered_map<std::int64_t, std::int64_t> moved;
  const auto at = [&](std::int64_t place) { return moved.try_emplace(place, place).first->second; };
  std::vector<std::int64_t> picks;
  for (std::int64_t i = 0; i < count; ++i) {
    const auto place =
        i + static_cast<std::int64_t>(derive_key(key, i) % static_cast<std::uint64_t>(among - i));
    picks.push_back(at(place));
    moved[place] = at(i);
  }
  return picks;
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

void Grid::count_candidates(const Field& grid, std::optional<std::int64_t> draws, const Log& log) {
  double total = 0;
  for (const SubGrid& sub_grid : sub_grids_) total += combinations_in(sub_grid);
  if (!draws && total > max_candidates) {
    grid.refuse(fmt::format(
        "has {} candidates, over the limit of 1,000,000; list fewer values, or use search.strategy: random",
        total));
  }
  draws_each_value_ = draws && (total > most_numbered || std::ranges::any_of(sub_grids_, has_range));
  if (draws_each_value_) {
    size_ = draws.value_or(0);
    return;
  }
  for (SubGrid& sub_grid : sub_grids_) {
    sub_grid.first_candidate = size_;
    size_ += static_cast<std::int64_t>(combinations_in(sub_grid));
  }
  if (!draws) return;
  if (*draws < size_) {
    picks_ = pick_distinct(derive_key(seed_, Purpose::candidate), *draws, size_);
    size_ = *draws;
  } else if (*draws > size_) {
    log.note(
        fmt::format("search.n_iter is {}, but the grid has only {}", *draws, count_text(size_, "candidate")));
  }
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

Candidate Grid::draw(std::int64_t index) const {
  const std::uint64_t key = derive_key(derive_key(seed_, Purpose::candidate), index);
  Candidate candidate{fixed_};
  for (const Axis& axis : sub_grids_[key % sub_grids_.size()].axes) {
    if (axis.range) {
      const Field field = axis.range->at(share_of(key_of(key, axis)));
      axis.parameter()->type.read(field)(candidate.params);
      candidate.grid_values.push_back(grid_value_of(axis.name(), field.value));
    } else {
      const std::size_t position = key_of(key, axis) % axis.settings.size();
      axis.settings[position].set(candidate.params);
      candidate.grid_values.push_back(axis.shown[position]);
    }
  }
  return candidate;
}

Candidate Grid::candidate(std::int64_t index) const {
  if (index < 0 || index >= size_) throw std::out_of_range("no such candidate");
  if (draws_each_value_) return draw(index);
  return combination(picks_.empty() ? index : picks_[index]);
}

std::int64_t Job::candidate_count() const { return grid->size(); }

Candidate Job::candidate(std::int64_t index) const { return grid->candidate(index); }

std::vector<std::string> Job::grid_names() const {
  std::set<std::string> names;
  for (const SubGrid& sub_grid : grid->sub_grids()) {
    for (const Axis& axis : sub_grid.axes) names.insert(axis.name());
  }
  return {names.begin(), names.end()};
}

std::vector<GridEdge> Job::edges_at(std::int64_t index) const {
  std::vector<GridEdge> edges;
  for (const GridValue& value : candidate(index).grid_values) {
    const Parameter* parameter = find_parameter(value.name, type);
    if (parameter == nullptr) continue;
    if (auto edge = edge_of(*parameter, grid->sub_grids(), value)) edges.push_back(*std::move(edge));
  }
  return edges;
}

}  // namespace coppice
