// Random search: so many candidates drawn from the grid's lists and ranges, all in one wave.
#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "config/grid.h"
#include "kernels/api/random.h"
#include "search/strategy.h"

namespace coppice {
namespace {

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

Candidate draw_each_value(const Grid& grid, std::uint64_t key) {
  Candidate candidate{grid.fixed()};
  for (const Axis& axis : grid.sub_grids()[key % grid.sub_grids().size()].axes) {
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

}  // namespace

// As in scikit-learn, lists alone are drawn without replacement, and with a range each value is drawn by
// itself.
Candidates random_candidates(const Job& job, const Log& log) {
  const std::shared_ptr<const Grid> grid = job.grid;
  const std::int64_t count = job.search.value().n_iter;
  const std::uint64_t key = derive_key(job.seed, Purpose::candidate);
  // Among so many, draws with replacement never meet.
  if (grid->combinations() > Grid::most_numbered || std::ranges::any_of(grid->sub_grids(), has_range))
    return {count, [=](std::int64_t index) { return draw_each_value(*grid, derive_key(key, index)); }};
  const auto among = static_cast<std::int64_t>(grid->combinations());
  if (count > among)
    log.note(
        fmt::format("search.n_iter is {}, but the grid has only {}", count, count_text(among, "candidate")));
  if (count >= among) return grid_candidates(job);
  return {count, [grid, picks = pick_distinct(key, count, among)](std::int64_t index) {
            return grid->combination(picks.at(index));
          }};
}

}  // namespace coppice
