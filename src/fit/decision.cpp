#include "fit/decision.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "comm/bytes.h"
#include "metrics/class_scores.h"

namespace coppice {
namespace {

// Weights are in units of the mean weight.
struct ScoreBin {
  double score = 0;
  double negative = 0;
  double positive = 0;

  double weight() const { return negative + positive; }
};

// Collective. Ascending, and none is empty.
std::vector<ScoreBin> bin_scores(Comm& comm, const BinnedTable& table, const PredictedRows& rows) {
  constexpr int64_t bins = 1 << 16;
  const TrainingRows& training = table.training();
  const auto score_at = [&](size_t at) { return rows.links[rows.folds[at]].score_of(rows.margins[at]); };
  std::vector<double> ends;
  for (size_t at = 0; at < rows.margins.size(); ++at) {
    ends.resize(2, score_at(at));
    ends = {std::min(ends[0], score_at(at)), std::max(ends[1], score_at(at))};
  }
  const auto [low, high] = std::ranges::minmax(all_gather_joined(comm, ends));
  const double width = high > low ? (high - low) / (bins - 1) : 1;
  const double scale = training.weights ? scale_for(largest_weight(comm, *training.weights), 22) : 1;

  std::vector<int64_t> sums(2 * bins);
  for (size_t at = 0; at < rows.margins.size(); ++at) {
    const int32_t row = rows.local_rows[at];
    sums[2 * std::llround((score_at(at) - low) / width) + (training.labels[row] == 1 ? 1 : 0)] +=
        training.weights ? std::llround((*training.weights)[row] * scale) : 1;
  }
  comm.sum(std::span(sums));
  const double unit = static_cast<double>(comm.sum(std::ssize(rows.margins))) /
                      static_cast<double>(std::reduce(sums.begin(), sums.end()));
  std::vector<ScoreBin> filled;
  for (int64_t bin = 0; bin < bins; ++bin) {
    if (sums[2 * bin] + sums[2 * bin + 1] > 0)
      filled.push_back({low + width * static_cast<double>(bin), unit * static_cast<double>(sums[2 * bin]),
                        unit * static_cast<double>(sums[2 * bin + 1])});
  }
  return filled;
}

ScoreBin total_of(std::span<const ScoreBin> bins) {
  ScoreBin total;
  for (const ScoreBin& bin : bins) total = {0, total.negative + bin.negative, total.positive + bin.positive};
  return total;
}

// Platt's method, whose targets stop short of 0 and 1. Newton's steps, halved until the loss falls.
Calibration fit_sigmoid(std::span<const ScoreBin> bins) {
  const ScoreBin total = total_of(bins);
  const auto target_of = [&](const ScoreBin& bin) {
    return bin.positive * (total.positive + 1) / (total.positive + 2) + bin.negative / (total.negative + 2);
  };
  const auto loss_of = [&](const Calibration& fit) {
    double loss = 0;
    for (const ScoreBin& bin : bins) {
      const double margin = fit.slope * bin.score + fit.shift;
      loss += bin.weight() * (std::max(margin, 0.0) + portable_log(1 + portable_exp(-std::abs(margin)))) -
              target_of(bin) * margin;
    }
    return loss;
  };
  const Calibration level{.slope = 0, .shift = portable_log((total.positive + 1) / (total.negative + 1))};
  Calibration fit = level;
  for (int round = 0; round < 50; ++round) {
    std::array<double, 2> g{};
    std::array<double, 3> h = {1e-9, 0, 1e-9};
    for (const ScoreBin& bin : bins) {
      const double share = fit(bin.score);
      const double error = bin.weight() * share - target_of(bin);
      const double curvature = bin.weight() * share * (1 - share);
      g = {g[0] + error, g[1] + error * bin.score};
      h = {h[0] + curvature, h[1] + curvature * bin.score, h[2] + curvature * bin.score * bin.score};
    }
    const double determinant = h[0] * h[2] - h[1] * h[1];
    const double loss = loss_of(fit);
    Calibration next;
    int halvings = 0;
    for (; halvings < 8; ++halvings) {
      const double size = std::ldexp(1 / determinant, -halvings);
      next = {fit.slope - size * (h[0] * g[1] - h[1] * g[0]), fit.shift - size * (h[2] * g[0] - h[1] * g[1])};
      if (loss_of(next) < loss) break;
    }
    if (halvings == 8) break;
    fit = next;
  }
  return fit.slope > 0 ? fit : level;  // a falling one would reverse the model's order and its constraints
}

// Pools adjacent violators.
Calibration fit_isotonic(std::span<const ScoreBin> bins) {
  struct Block {
    double first;
    double last;
    double positive;
    double weight;
  };
  std::vector<Block> blocks;
  for (const ScoreBin& bin : bins) {
    Block block{bin.score, bin.score, bin.positive, bin.weight()};
    // Half a row of the other class at each end keeps every probability from 0 and 1.
    if (&bin == &bins.front()) block = {block.first, block.last, block.positive + 0.5, block.weight + 0.5};
    if (&bin == &bins.back()) block.weight += 0.5;
    for (; !blocks.empty() && blocks.back().positive * block.weight >= block.positive * blocks.back().weight;
         blocks.pop_back())
      block = {blocks.back().first, block.last, blocks.back().positive + block.positive,
               blocks.back().weight + block.weight};
    blocks.push_back(block);
  }
  Calibration fit;
  for (const Block& block : blocks) {
    fit.scores.push_back(block.first);
    if (block.last > block.first) fit.scores.push_back(block.last);
    fit.probabilities.resize(fit.scores.size(), block.positive / block.weight);
  }
  return fit;
}

}  // namespace

Decision fit_decision(Comm& comm, const Job& job, const BinnedTable& table, const PredictedRows& rows) {
  Decision decision{job.threshold};
  if (!job.threshold_scorer && !job.calibration) return decision;
  const std::vector<ScoreBin> bins = bin_scores(comm, table, rows);
  if (job.calibration)
    decision.calibration = std::make_shared<const Calibration>(
        job.calibration == CalibrationKind::sigmoid ? fit_sigmoid(bins) : fit_isotonic(bins));
  const auto probability_of = [&](const ScoreBin& bin) {
    return decision.calibration            ? (*decision.calibration)(bin.score)
           : job.type == ModelType::forest ? bin.score
                                           : sigmoid(bin.score);
  };

  const ScoreBin total = total_of(bins);
  ScoreBin below;
  double best = -std::numeric_limits<double>::infinity();
  for (size_t cut = 0; cut <= bins.size(); ++cut) {
    if (cut > 0)
      below = {0, below.negative + bins[cut - 1].negative, below.positive + bins[cut - 1].positive};
    const double low = cut > 0 ? probability_of(bins[cut - 1]) : 0;
    const double high = cut < bins.size() ? probability_of(bins[cut]) : 1;
    if (low >= high) continue;
    const double hits = total.positive - below.positive;
    const double flagged = total.weight() - below.weight();
    const std::array point{(low + high) / 2, flagged > 0 ? hits / flagged : 1, hits / total.positive};
    if (decision.curve.empty() ||
        point[0] - point[2] > decision.curve.back()[0] - decision.curve.back()[2] + 0.005)
      decision.curve.push_back(point);
    if (!job.threshold_scorer) continue;
    const std::array classes{ClassTotals{true, total.negative, below.weight(), below.negative},
                             ClassTotals{true, total.positive, flagged, hits}};
    if (const double score = score_of_classes(*job.threshold_scorer, classes, 1); score > best)
      std::tie(best, decision.threshold) = std::pair(score, point[0]);
  }
  return decision;
}

}  // namespace coppice
