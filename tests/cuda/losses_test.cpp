// Losses that the GPU sums against those that the host does, bit for bit.
#include <array>
#include <cmath>
#include <limits>

#include "metrics/summed_losses.h"
#include "tests/cuda/on_gpu.h"
#include "tests/cuda/trials.h"

namespace coppice {
namespace {

class CudaLosses : public OnGpu {
 protected:
  // Each row's margins are the leaves that its first feature picks in one tree for each output.
  void expect_as_on_host(Task task, const std::vector<EvalMetric>& metrics, std::vector<float> leaves) {
    const ObjectiveId objective = task == Task::binary       ? id_of<Logistic>
                                  : task == Task::multiclass ? id_of<Softmax>
                                                             : id_of<SquaredError>;
    const Trial trial = boosting_trial({.rows = 4500, .features = 1, .seed = 2}, objective, true);
    const auto backend = gpu_->open(trial.slab, {});
    backend->open_fit(0, {std::vector<float>(trial.outputs), trial.labels, trial.weights});
    for (int output = 0; output < trial.outputs; ++output) {
      std::vector<TreeNode> comb;
      for (int32_t leaf = 0; leaf + 1 < std::ssize(leaves); ++leaf) {
        comb.push_back(
            {.feature = 0, .left = 2 * leaf + 1, .bin = static_cast<uint8_t>(5 * leaf + 3 * output)});
        comb.push_back({.left = leaf});
      }
      comb.push_back({.left = static_cast<int32_t>(leaves.size()) - 1});
      backend->add_trees(std::array{TreeView{0, output, 1, comb, leaves}});
    }

    std::vector<float> weights = trial.weights;
    for (size_t row = 0; row < weights.size(); ++row)
      weights[row] = std::ldexp(weights[row], static_cast<int>(row % 200) - 140);
    const Link link{ModelType::boosting, task, task == Task::regression ? 0 : std::max(2, trial.outputs), 1};
    Comm alone = Comm::alone();
    for (const std::span<const float> weighed : {std::span<float>(), std::span(weights)}) {
      const std::vector<double> expected =
          evaluate(alone, 1, {link, backend->margins(0), trial.labels, weighed, trial.tracked}, metrics);
      const std::vector<double> found =
          evaluate_in_place(alone, *backend->loss_summer(), 0, {weighed, trial.tracked}, metrics);
      for (size_t m = 0; m < metrics.size(); ++m) {
        EXPECT_TRUE(found[m] == expected[m] || (std::isnan(found[m]) && std::isnan(expected[m])))
            << name_of(metrics[m]) << ": " << found[m] << " for " << expected[m];
      }
    }
  }

  void expect_every_metric_as_on_host(const std::vector<float>& leaves) {
    expect_as_on_host(Task::binary, {EvalMetric::logloss, EvalMetric::error}, leaves);
    expect_as_on_host(Task::multiclass, {EvalMetric::mlogloss, EvalMetric::merror}, leaves);
    expect_as_on_host(Task::regression, {EvalMetric::rmse, EvalMetric::mae, EvalMetric::mape}, leaves);
  }
};

TEST_F(CudaLosses, EqualTheHostsForEveryMetricWithAndWithoutWeights) {
  expect_every_metric_as_on_host({0.3F, -1.7F, 0, 12.5F, -95, 1e-30F, 2.2F});
}

TEST_F(CudaLosses, EqualTheHostsForMarginsThatHaveDiverged) {
  expect_every_metric_as_on_host({1, 3e38F, -3e38F});
  expect_every_metric_as_on_host({1, std::numeric_limits<float>::infinity(), -2});
  expect_every_metric_as_on_host({1, std::numeric_limits<float>::quiet_NaN(), -2});
}

}  // namespace
}  // namespace coppice
