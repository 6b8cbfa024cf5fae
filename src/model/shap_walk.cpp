#include "model/shap_walk.h"

#include <algorithm>
#include <array>
#include <memory>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/shap_walk.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace coppice::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

struct alignas(64) PerRow : std::array<double, shap_block_rows> {};

// The edge into a node on the present path. The root's has no feature, and every row follows it.
struct Edge {
  PerRow follows;  // o, over this edge and those above it on the same feature
  double share;    // z, likewise
  int32_t node;
  int32_t column;
  int32_t overruled;  // the depth of the nearest of those edges, or zero
  int32_t next_side;  // of the node's children to visit
};

// An edge at one point, for the rows that followed the overruled edge. They either stay or stray. For all
// others, the product is multiplied by the edge's own share, and nothing is credited.
struct Factors {
  double inverse;  // 1 / f, for a row that follows
  double slope;    // (1 - z) / f
  double staying;  // what the product is multiplied by
  double straying;
  double staying_credit;  // what the sum over the leaves is multiplied by
  double straying_credit;
};

class Walk {
 public:
  Walk(const ShapTree& tree, int output, ShapBlock& block)
      : shap_(tree),
        tree_(*tree.tree),
        output_(output),
        block_(block),
        points_(std::ssize(tree.points)),
        edges_(new Edge[tree.depth + 1]),
        factors_(new Factors[(tree.depth + 1) * points_]),
        products_(new PerRow[tree.depth * points_]),
        sums_(new PerRow[tree.depth * points_]) {
    edges_[0] = {.share = 1, .column = -1};
    edges_[0].follows.fill(1);
    for (int64_t q = 0; q < points_; ++q) {
      factors_[q] = {.inverse = 1};
      products_[q].fill(1);
      sums_[q].fill(0);
    }
  }

  void run() {
    const size_t first_flag = output_ * tree_.nodes.size();
    for (int depth = 0; depth >= 0;) {
      Edge& edge = edges_[depth];
      if (edge.next_side == 2) {
        if (depth > 0) ascend(depth);
        --depth;
        continue;
      }
      const TreeNode& split = tree_.nodes[edge.node];
      const int side = edge.next_side++;
      if (!shap_.matters[first_flag + split.left + side]) continue;
      const double share = shap_.share(split, side);
      enter(depth + 1, split, side, share);
      if (const TreeNode& child = tree_.nodes[split.left + side]; child.is_leaf()) {
        add_leaf(depth + 1, share, tree_.values[int64_t{child.left} * tree_.width + output_]);
      } else {
        descend(++depth, share);
      }
    }
  }

 private:
  using Tag = hn::ScalableTag<double>;

  void enter(int depth, const TreeNode& split, int side, double own_share) {
    Edge& edge = edges_[depth];
    edge.node = split.left + side;
    edge.column = block_.column_of_feature[split.feature];
    edge.next_side = 0;
    edge.overruled = depth - 1;
    while (edge.overruled > 0 && edges_[edge.overruled].column != edge.column) --edge.overruled;
    const double z = edge.share = edges_[edge.overruled].share * own_share;
    route(split, side == 1, edges_[edge.overruled].follows, edge);
    for (int64_t q = 0; q < points_; ++q) {
      const auto [t, weight] = shap_.points[q];
      const Factors& above = factors_[edge.overruled * points_ + q];
      const double f = z + (1 - z) * t;
      const double inverse = 1 / f;
      const double slope = (1 - z) * inverse;
      factors_[depth * points_ + q] = {inverse,
                                       slope,
                                       f * above.inverse,
                                       z * (1 - t) * above.inverse,
                                       weight * (slope - above.slope),
                                       weight * (-1 / (1 - t) - above.slope)};
    }
  }

  void route(const TreeNode& split, bool right, const PerRow& followed, Edge& edge) const {
    const float* __restrict values = &block_.values[int64_t{edge.column} * shap_block_rows];
    const double* __restrict before = followed.data();
    double* __restrict after = edge.follows.data();
    if (split.categorical) {
      CodeSet set = tree_.sets[split.set];
      if (!split.missing_left) set.add(no_category);
      for (int row = 0; row < shap_block_rows; ++row)
        after[row] = before[row] * (set.has(category_of(values[row])) == right ? 1 : 0);
      return;
    }
    const float threshold = split.threshold;
    const float if_low = right ? 0 : 1;
    const float if_high = 1 - if_low;
    const float if_missing = split.missing_left ? if_low : if_high;
    for (int row = 0; row < shap_block_rows; ++row) {
      const float unless_low = values[row] > threshold ? if_high : if_missing;
      after[row] = before[row] * (values[row] <= threshold ? if_low : unless_low);
    }
  }

  // One vector of rows at an edge.
  struct Lanes {
    hn::Mask<Tag> followed;
    hn::Mask<Tag> stays;

    HWY_INLINE hn::Vec<Tag> factor(const Factors& at, double own_share) const {
      const auto other = hn::IfThenElse(followed, hn::Set(Tag(), at.straying), hn::Set(Tag(), own_share));
      return hn::IfThenElse(stays, hn::Set(Tag(), at.staying), other);
    }

    HWY_INLINE hn::Vec<Tag> credit(const Factors& at) const {
      return hn::IfThenElse(stays, hn::Set(Tag(), at.staying_credit), hn::Set(Tag(), at.straying_credit));
    }
  };

  HWY_INLINE Lanes lanes_at(const Edge& edge, int row) const {
    return {hn::Gt(hn::Load(Tag(), &edges_[edge.overruled].follows[row]), hn::Zero(Tag())),
            hn::Gt(hn::Load(Tag(), &edge.follows[row]), hn::Zero(Tag()))};
  }

  void descend(int depth, double own_share) {
    const int64_t points = points_;
    const Factors* factors = &factors_[depth * points];
    const PerRow* above = &products_[(depth - 1) * points];
    PerRow* products = &products_[depth * points];
    PerRow* sums = &sums_[depth * points];
    for (int row = 0; row < block_.rows; row += static_cast<int>(hn::Lanes(Tag()))) {
      const Lanes lanes = lanes_at(edges_[depth], row);
      for (int64_t q = 0; q < points; ++q) {
        hn::Store(hn::Mul(hn::Load(Tag(), &above[q][row]), lanes.factor(factors[q], own_share)), Tag(),
                  &products[q][row]);
        hn::Store(hn::Zero(Tag()), Tag(), &sums[q][row]);
      }
    }
  }

  // Credits the edge's feature, and passes the sums up. sum_at(lanes, q, row) is the sum over the leaves
  // below.
  template <class SumAt>
  HWY_INLINE void leave(int depth, const SumAt& sum_at) {
    const int64_t points = points_;
    const Edge& edge = edges_[depth];
    const Factors* factors = &factors_[depth * points];
    PerRow* above = &sums_[(depth - 1) * points];
    double* contributions = &block_.contributions[int64_t{edge.column} * shap_block_rows];
    for (int row = 0; row < block_.rows; row += static_cast<int>(hn::Lanes(Tag()))) {
      const Lanes lanes = lanes_at(edge, row);
      auto credited = hn::Zero(Tag());
      for (int64_t q = 0; q < points; ++q) {
        const auto sum = sum_at(lanes, q, row);
        credited = hn::Add(credited, hn::Mul(sum, lanes.credit(factors[q])));
        hn::Store(hn::Add(hn::Load(Tag(), &above[q][row]), sum), Tag(), &above[q][row]);
      }
      hn::StoreU(hn::Add(hn::LoadU(Tag(), contributions + row), hn::IfThenElseZero(lanes.followed, credited)),
                 Tag(), contributions + row);
    }
  }

  void ascend(int depth) {
    const PerRow* sums = &sums_[depth * points_];
    leave(depth,
          [sums](const Lanes&, int64_t q, int row) HWY_ATTR { return hn::Load(Tag(), &sums[q][row]); });
  }

  void add_leaf(int depth, double own_share, double value) {
    const Factors* factors = &factors_[depth * points_];
    const PerRow* above = &products_[(depth - 1) * points_];
    leave(depth, [=](const Lanes& lanes, int64_t q, int row) HWY_ATTR {
      return hn::Mul(hn::Mul(hn::Load(Tag(), &above[q][row]), hn::Set(Tag(), value)),
                     lanes.factor(factors[q], own_share));
    });
  }

  // Each element is written before it is read, so they are left uncleared.
  template <class T>
  using Uncleared = std::unique_ptr<T[]>;  // NOLINT(modernize-avoid-c-arrays)

  const ShapTree& shap_;
  const Tree& tree_;
  int output_;
  ShapBlock& block_;
  int64_t points_;
  Uncleared<Edge> edges_;       // by depth
  Uncleared<Factors> factors_;  // these three are [depth][point]
  Uncleared<PerRow> products_;
  Uncleared<PerRow> sums_;
};

}  // namespace

void add_contributions_for_target(const ShapTree& tree, int output, ShapBlock& block) {
  if (tree.depth > 0) Walk(tree, output, block).run();
}

}  // namespace coppice::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace coppice {

HWY_EXPORT(add_contributions_for_target);

void add_contributions(const ShapTree& tree, int output, ShapBlock& block) {
  HWY_DYNAMIC_DISPATCH(add_contributions_for_target)(tree, output, block);
}

}  // namespace coppice
#endif
