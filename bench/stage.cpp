#include "stage.h"

#include <map>
#include <tuple>

namespace coppice::bench {
namespace {

// Drawing a table takes longer than timing all its cases.
const fixtures::CodeTable& table_of(const fixtures::TableShape& shape) {
  static std::map<std::tuple<int32_t, int32_t, int>, fixtures::CodeTable> tables;
  return tables.try_emplace({shape.rows, shape.features, shape.most_bins}, shape).first->second;
}

Slab slab_of(const fixtures::CodeTable& table, bool sparse) {
  if (sparse) return table.slab({table.all_rows()}, true);
  return {.rows = table.rows, .features = table.features, .runs = {table.all_rows()}, .codes = table.codes};
}

}  // namespace

Stage::Stage(const Machine& machine, const Scene& scene)
    : table_(table_of(scene.shape)), slab_(slab_of(table_, scene.sparse)), weights_(slab_.rows, 1) {
  labels_.reserve(slab_.rows);
  for (int32_t row = 0; row < slab_.rows; ++row)
    labels_.push_back(static_cast<float>(row_draw(1, 0, row) & 1U));
  tree_.split = scene.rule;
  if (scene.rule.criterion == Criterion::gradient) {
    const float scale = scene.rule.narrow ? 0x1p15F : 0x1p30F;
    tree_.rows = GradientRule{.objective = id_of<Logistic>, .g_scale = scale, .h_scale = scale};
    tree_.split.value_unit = tree_.split.weight_unit = 1 / scale;
  } else {
    tree_.rows = ForestRule{};
  }
  machine.device->prepare(slab_, 1);
  backend_ = machine.device->open(slab_, {1, slab_.rows, 2 * histogram_size() * machine.nodes});
  backend_->open_fit(0, {{0}, labels_, weights_});
  const FitRound round{0, id_of<Logistic>};
  backend_->gradient_max({&round, 1});
}

int64_t Stage::values_per_row() const {
  return slab_.sparse ? slab_.row_starts.back() / slab_.rows : slab_.feature_count();
}

void Stage::start_tree() { backend_->start_trees({&tree_, 1}); }

NodeSplit Stage::halving(RowsHandle node, int level) const {
  const int32_t feature = 2 + level;  // past the constant one
  return {node, 2 * level + 1, 2 * level + 2, feature,
          static_cast<uint8_t>((slab_.features[feature].value_bins - 1) / 2)};
}

Node Stage::descend(int levels) {
  start_tree();
  Node node{.slots = slab_.slots()};
  for (int level = 0; level < levels; ++level) {
    const NodeSplit split = halving(node.rows, level);
    backend_->partition({&split, 1});
    node.rows = split.left;
  }
  return node;
}

std::vector<Node> Stage::replicas(const Node& node, int32_t count) {
  backend_->build({{&node, 1}, {}});
  std::vector<Node> nodes(count, node);
  for (int32_t n = 1; n < count; ++n) {
    const HistPair pair{0, n * histogram_size(), histogram_size()};
    backend_->copy({&pair, 1});
    nodes[n].hist = pair.to;
  }
  return nodes;
}

Split Stage::best_split(std::span<const Node> nodes) {
  std::vector<Split> splits(nodes.size());
  std::vector<int64_t> sums(2 * nodes.size() * tree_.split.lanes);
  backend_->best_splits({nodes, {}}, splits, sums);
  return splits.back();
}

TreeView Stage::full_tree(int depth) {
  nodes_.assign((size_t{2} << depth) - 1, {});
  for (int32_t node = 0; node < std::ssize(nodes_) / 2; ++node) {
    const NodeSplit split = halving(0, node % (slab_.feature_count() - 2));
    nodes_[node] = {split.feature, 2 * node + 1, 0, split.bin};
  }
  return {0, 0, 1, nodes_, values_};
}

std::vector<Entry> Stage::plain_root() const {
  std::vector<Entry> entries;
  for (int32_t row = 0; row < slab_.rows; ++row) {
    const auto* boosting = std::get_if<GradientRule>(&tree_.rows);
    const RowStatistic statistic =
        boosting != nullptr
            ? gradient_statistic(*boosting, gradient(id_of<Logistic>, 0, 0.5F, labels_[row], 1),
                                 split_row(row))
            : forest_statistic(std::get<ForestRule>(tree_.rows), labels_[row], 1, split_row(row));
    if (statistic.weight > 0) entries.push_back({row, statistic});
  }
  return entries;
}

std::vector<int64_t> Stage::plain_histogram(const Node& node) {
  std::vector<int64_t> sums(histogram_size());
  for (const Entry& entry : rows_of(node)) {
    const auto add_to = [&](int64_t slot) {
      for_each_lane(tree_.split, entry.statistic,
                    [&](int lane, int64_t amount) { sums[slot * tree_.split.lanes + lane] += amount; });
    };
    for (int32_t feature = 0; feature < slab_.feature_count(); ++feature) {
      const FeatureBins bins = slab_.features[feature];
      const int code = table_.code(entry.row, feature);
      if (code != bins.absent_code) add_to(bins.offset + bins.slot_of(code));
    }
    add_to(slab_.slots());
  }
  return sums;
}

double Stage::plain_best_score(const Node& node) {
  const std::vector<Entry> rows = rows_of(node);
  double best = no_score;
  for (int32_t feature = 0; feature < slab_.feature_count(); ++feature) {
    const int last = slab_.features[feature].value_bins - 1;
    std::vector<std::vector<int64_t>> up_to(last + 1, std::vector<int64_t>(tree_.split.lanes));
    for (const Entry& entry : rows) {
      for (int bin = table_.code(entry.row, feature); bin <= last; ++bin) {
        for_each_lane(tree_.split, entry.statistic,
                      [&](int lane, int64_t amount) { up_to[bin][lane] += amount; });
      }
    }
    for (const auto& left : up_to) {
      best = larger(
          best,
          split_score(tree_.split, [&](int k) { return left[k]; }, [&](int k) { return up_to[last][k]; }));
    }
  }
  return best;
}

}  // namespace coppice::bench
