#include "metrics/curve_areas.h"

#include <algorithm>
#include <cmath>

#include "comm/exact_sums.h"
#include "kernels/api/arithmetic.h"

namespace coppice {
namespace {

// Weights in fixed point, by side: negative, then positive. A row has 86 bits, so 2^40 rows stay below 2^126.
using Units = __uint128_t;
using UnitPair = std::array<Units, 2>;

void add_to(UnitPair& total, const UnitPair& more) {
  total[0] += more[0];
  total[1] += more[1];
}

// The weight of the rows at or above a threshold.
struct Point {
  double negative;
  double positive;
};

// Each side counts in its own unit, set by its largest weight on any rank. Only a weight below 2^-62 of that
// one loses bits, and it loses the same bits everywhere.
class WeightScale {
 public:
  // Collective.
  WeightScale(Comm& comm, std::span<const RankedRow> rows) {
    uint32_t negative = 0;
    uint32_t positive = 0;
    for (const RankedRow& row : rows) {
      const uint32_t if_positive = row.weight_bits() * static_cast<uint32_t>(row.side());
      positive = larger(positive, if_positive);
      negative = larger(negative, row.weight_bits() - if_positive);
    }
    top_exponents_ = {exponent_of(negative), exponent_of(positive)};
    comm.max(std::span(top_exponents_));
    for (size_t side = 0; side < 2; ++side) {
      unit_[side] =
          std::ldexp(1.0, static_cast<int>(top_exponents_[side]) - 127 - fraction_bits - spare_bits);
    }
  }

  bool all_finite() const { return std::ranges::max(top_exponents_) < 255; }

  void add(const RankedRow& row, UnitPair& total) const {
    const int64_t exponent = exponent_of(row.weight_bits());
    const int64_t significand = row.weight_bits() - ((exponent - 1) << fraction_bits);
    const int64_t below_top = smaller<int64_t>(top_exponents_[row.side()] - exponent, 127);
    total[row.side()] += (static_cast<Units>(significand) << spare_bits) >> below_top;
  }

  Point point(const UnitPair& total) const {
    return {to_double(total[0]) * unit_[0], to_double(total[1]) * unit_[1]};
  }

 private:
  static constexpr int fraction_bits = 23;
  static constexpr int spare_bits = 62;

  static int64_t exponent_of(uint32_t float_bits) { return larger<int64_t>(float_bits >> fraction_bits, 1); }

  // Two signed conversions are far quicker than the compiler's one of 128 bits.
  static double to_double(Units units) {
    const auto high = static_cast<int64_t>(units >> 63U);
    const auto low = static_cast<int64_t>(units & ((Units{1} << 63U) - 1));
    return static_cast<double>(high) * 0x1p63 + static_cast<double>(low);
  }

  std::array<int64_t, 2> top_exponents_{};
  std::array<double, 2> unit_{};
};

// Collective. The weight of each segment over all ranks.
std::vector<UnitPair> weigh_segments(Comm& comm, const Segments& segments, const WeightScale& scale,
                                     std::span<const RankedRow> rows) {
  std::vector<UnitPair> totals(segments.count());
  for (const RankedRow& row : rows) scale.add(row, totals[segments.of(row)]);

  constexpr unsigned limb_bits = 42;  // leaves room for the sum of 2^20 ranks
  constexpr std::array shifts = {0U, limb_bits, 2 * limb_bits};
  constexpr Units limb_mask = (Units{1} << limb_bits) - 1;
  std::vector<int64_t> limbs;
  for (const UnitPair& pair : totals) {
    for (const Units total : pair) {
      for (const unsigned shift : shifts) limbs.push_back(static_cast<int64_t>((total >> shift) & limb_mask));
    }
  }
  comm.sum(std::span(limbs));
  auto limb = limbs.begin();
  for (UnitPair& pair : totals) {
    for (Units& total : pair) {
      total = 0;
      for (const unsigned shift : shifts) total += static_cast<Units>(*limb++) << shift;
    }
  }
  return totals;
}

// What each step of a curve adds to an area. A step that goes nowhere adds zero.

double roc_step(Point from, Point to) {
  return (to.negative - from.negative) * (from.positive + to.positive) / 2;
}

double average_precision_step(Point from, Point to) {
  const double flagged = larger(to.positive + to.negative, std::numeric_limits<double>::min());
  return (to.positive - from.positive) * (to.positive / flagged);
}

// The integral of precision over the true positives, along a straight line between the points.
double interpolated_precision_step(Point from, Point to) {
  const double gained = to.positive - from.positive;
  if (gained <= 0) return 0;
  const double before = from.positive + from.negative;
  const double share = gained / (gained + larger(to.negative - from.negative, 0.0));
  const double growth = before > 0 ? portable_log((to.positive + to.negative) / before) : 0;
  return share * (gained + (from.positive - share * before) * growth);
}

// Sums the steps of one rank's stretch of the curve.
class Stretch {
 public:
  Stretch(Point start, Interpolation interpolation) : interpolation_(interpolation) { points_[0] = start; }

  // Only the last of a run of tied rows makes a step.
  void reach(Point point, bool last_of_tie) {
    points_[steps_ + 1] = point;
    steps_ += last_of_tie ? 1 : 0;
    if (steps_ == max_steps) flush();
  }

  // In the order of CurveAreas.
  std::span<ExactSum> finish() {
    flush();
    return areas_;
  }

 private:
  static constexpr size_t max_steps = 512;

  template <auto step>
  void add_steps(ExactSum& area) const {
    std::array<double, max_steps> terms;
    for (size_t i = 0; i < steps_; ++i) terms[i] = step(points_[i], points_[i + 1]);
    area.add(std::span(terms).first(steps_));
  }

  void flush() {
    add_steps<roc_step>(areas_[0]);
    add_steps<average_precision_step>(areas_[1]);
    if (interpolation_ == Interpolation::with) add_steps<interpolated_precision_step>(areas_[2]);
    points_[0] = points_[steps_];
    steps_ = 0;
  }

  Interpolation interpolation_;
  size_t steps_ = 0;
  std::array<Point, max_steps + 1> points_;
  std::array<ExactSum, 3> areas_;
};

// Rounded steps may overshoot by a last place.
double fraction(double part, double whole) { return std::min(part / whole, 1.0); }

}  // namespace

CurveAreas curve_areas(Comm& comm, int threads, std::vector<RankedRow> rows, Interpolation interpolation) {
  const WeightScale scale(comm, rows);
  if (!scale.all_finite()) return {};
  const Segments segments(comm, rows);
  const std::vector<UnitPair> segment_weights = weigh_segments(comm, segments, scale, rows);
  rows = segments.exchange(comm, std::move(rows));
  sort_by_key(threads, rows);

  // Every point comes from integers, so it is the same whichever rank reaches it, in whatever order of ties.
  const size_t own_segment = 2 * static_cast<size_t>(comm.rank());
  UnitPair passed{};
  for (const UnitPair& weight : std::span(segment_weights).first(own_segment)) add_to(passed, weight);
  Stretch stretch(scale.point(passed), interpolation);
  for (size_t i = 0; i < rows.size(); ++i) {
    scale.add(rows[i], passed);
    stretch.reach(scale.point(passed), i + 1 == rows.size() || rows[i + 1].key() != rows[i].key());
  }
  add_to(passed, segment_weights[own_segment + 1]);
  stretch.reach(scale.point(passed), true);
  const std::vector<double> sums = sum_over_ranks(comm, stretch.finish());

  for (const UnitPair& weight : std::span(segment_weights).subspan(own_segment + 2)) add_to(passed, weight);
  const Point all = scale.point(passed);
  CurveAreas areas;
  if (all.positive > 0) {
    areas.average_precision = fraction(sums[1], all.positive);
  } else if (all.negative > 0) {
    areas.average_precision = 0;
  }
  if (all.positive > 0 && all.negative > 0) {
    areas.roc = fraction(sums[0], all.positive * all.negative);
    if (interpolation == Interpolation::with) areas.interpolated_precision = fraction(sums[2], all.positive);
  }
  return areas;
}

}  // namespace coppice
