#include "model/importance.h"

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

}  // namespace coppice
