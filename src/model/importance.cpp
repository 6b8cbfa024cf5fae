#include "model/importance.h"

#include <numeric>

namespace coppice {

std::vector<FeatureUse> feature_use(const Model& model) {
  std::vector<FeatureUse> uses(model.schema.feature_names.size());
  for (const Tree& tree : model.trees) {
    for (size_t i = 0; i < tree.nodes.size(); ++i) {
      if (tree.nodes[i].is_leaf()) continue;
      FeatureUse& use = uses[tree.nodes[i].feature];
      use.total_gain += tree.gain[i];
      ++use.splits;
      use.total_cover += tree.cover[i];
    }
  }
  return uses;
}

std::vector<double> mean_gain_shares(const Model& model) {
  std::vector<double> shares(model.schema.feature_names.size());
  int64_t trees = 0;
  for (const Tree& tree : model.trees) {
    const double total = std::accumulate(tree.gain.begin(), tree.gain.end(), 0.0);
    if (!(total > 0)) continue;
    ++trees;
    for (size_t node = 0; node < tree.nodes.size(); ++node) {
      if (tree.nodes[node].feature >= 0) shares[tree.nodes[node].feature] += tree.gain[node] / total;
    }
  }
  for (double& share : shares) share /= static_cast<double>(std::max<int64_t>(trees, 1));
  return shares;
}

}  // namespace coppice
