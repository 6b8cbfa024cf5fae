#include "model/shap_walk.h"

#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <new>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/shap_walk.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace coppice::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// The edge into a node on the present path. The root's has no feature, and every row follows it.
struct Edge {
  double share;  // z, over this edge and those above it on the same feature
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

// Each element is written before it is read, so they are left uncleared.
template <class T>
using Uncleared = hwy::AlignedFreeUniquePtr<T[]>;  // NOLINT(modernize-avoid-c-arrays)

template <class T>
Uncleared<T> uncleared(int64_t count) {
  Uncleared<T> array = hwy::AllocateAligned<T>(count);
  if (!array) throw std::bad_alloc();
  return array;
}

class Walk {
 public:
  Walk(const ShapTree& tree, int output, ShapBlock& block)
      : shap_(tree),
        tree_(*tree.tree),
        output_(output),
        block_(block),
        stride_(block.stride),
        most_points_(std::min(std::ssize(tree.points), tree.points_per_walk(block.stride))),
        edges_(uncleared<Edge>(tree.depth + 1)),
        follows_(uncleared<double>((tree.depth + 1) * stride_)),
        factors_(uncleared<Factors>((tree.depth + 1) * most_points_)),
        products_(uncleared<double>(tree.depth * most_points_ * stride_)),
        sums_(uncleared<double>(tree.depth * most_points_ * stride_)) {
    if (most_points_ < std::ssize(tree.points))
      credited_ = uncleared<double>(std::ssize(tree_.nodes) * stride_);
  }

  // An edge's credit is added up in the order of the points, in one walk or in several, so its bits are the
  // same.
  void run() {
    for (auto rest = shap_.points; !rest.empty(); rest = rest.subspan(points_)) {
      points_ = std::min(most_points_, std::ssize(rest));
      first_point_ = rest.data();
      is_first_ = rest.size() == shap_.points.size();
      is_last_ = points_ == std::ssize(rest);
      edges_[0] = {.share = 1, .column = -1};
      std::fill_n(&follows_[0], stride_, 1);
      std::fill_n(&factors_[0], points_, Factors{.inverse = 1});
      std::fill_n(&products_[0], points_ * stride_, 1);
      std::fill_n(&sums_[0], points_ * stride_, 0);
      walk();
    }
  }

 private:
  using Tag = hn::CappedTag<double, shap_vector_rows>;

  void walk() {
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

  void enter(int depth, const TreeNode& split, int side, double own_share) {
    Edge& edge = edges_[depth];
    edge.node = split.left + side;
    edge.column = block_.column_of_feature[split.feature];
    edge.next_side = 0;
    edge.overruled = block_.depth_of_column[edge.column];
    const double z = edge.share = edges_[edge.overruled].share * own_share;
    route(split, side == 1, depth);
    for (int64_t q = 0; q < points_; ++q) {
      const auto [t, weight] = first_point_[q];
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

  void route(const TreeNode& split, bool right, int depth) const {
    const int64_t stride = stride_;
    const float* __restrict values = &block_.values[edges_[depth].column * stride];
    const double* __restrict before = &follows_[edges_[depth].overruled * stride];
    double* __restrict after = &follows_[depth * stride];
    if (split.categorical) {
      CodeSet set = tree_.sets[split.set];
      if (!split.missing_left) set.add(no_category);
      for (int64_t row = 0; row < stride; ++row)
        after[row] = before[row] * (set.has(category_of(values[row])) == right ? 1 : 0);
      return;
    }
    const float threshold = split.threshold;
    const float if_low = right ? 0 : 1;
    const float if_high = 1 - if_low;
    const float if_missing = split.missing_left ? if_low : if_high;
    for (int64_t row = 0; row < stride; ++row) {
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

  HWY_INLINE Lanes lanes_at(int depth, int row) const {
    return {hn::Gt(hn::Load(Tag(), &follows_[edges_[depth].overruled * stride_ + row]), hn::Zero(Tag())),
            hn::Gt(hn::Load(Tag(), &follows_[depth * stride_ + row]), hn::Zero(Tag()))};
  }

  void descend(int depth, double own_share) {
    block_.depth_of_column[edges_[depth].column] = depth;
    const int64_t points = points_;
    const int64_t stride = stride_;
    const Factors* factors = &factors_[depth * points];
    const double* above = &products_[(depth - 1) * points * stride];
    double* products = &products_[depth * points * stride];
    double* sums = &sums_[depth * points * stride];
    for (int row = 0; row < block_.rows; row += static_cast<int>(hn::Lanes(Tag()))) {
      const Lanes lanes = lanes_at(depth, row);
      for (int64_t q = 0, at = row; q < points; ++q, at += stride) {
        hn::Store(hn::Mul(hn::Load(Tag(), above + at), lanes.factor(factors[q], own_share)), Tag(),
                  products + at);
        hn::Store(hn::Zero(Tag()), Tag(), sums + at);
      }
    }
  }

  // Credits the edge's feature, and passes the sums up. sum_at(lanes, q, at) is the sum over the leaves
  // below, where `at` counts within a level.
  template <class SumAt>
  HWY_INLINE void leave(int depth, const SumAt& sum_at) {
    const int64_t points = points_;
    const int64_t stride = stride_;
    const Edge& edge = edges_[depth];
    const Factors* factors = &factors_[depth * points];
    double* above = &sums_[(depth - 1) * points * stride];
    double* contributions = &block_.contributions[edge.column * stride];
    for (int row = 0; row < block_.rows; row += static_cast<int>(hn::Lanes(Tag()))) {
      const Lanes lanes = lanes_at(depth, row);
      auto credited = is_first_ ? hn::Zero(Tag()) : hn::Load(Tag(), &credited_[edge.node * stride + row]);
      for (int64_t q = 0, at = row; q < points; ++q, at += stride) {
        const auto sum = sum_at(lanes, q, at);
        credited = hn::Add(credited, hn::Mul(sum, lanes.credit(factors[q])));
        hn::Store(hn::Add(hn::Load(Tag(), above + at), sum), Tag(), above + at);
      }
      if (!is_last_) {
        hn::Store(credited, Tag(), &credited_[edge.node * stride + row]);
        continue;
      }
      hn::StoreU(hn::Add(hn::LoadU(Tag(), contributions + row), hn::IfThenElseZero(lanes.followed, credited)),
                 Tag(), contributions + row);
    }
  }

  void ascend(int depth) {
    block_.depth_of_column[edges_[depth].column] = edges_[depth].overruled;
    const double* sums = &sums_[depth * points_ * stride_];
    leave(depth, [sums](const Lanes&, int64_t, int64_t at) HWY_ATTR { return hn::Load(Tag(), sums + at); });
  }

  void add_leaf(int depth, double own_share, double value) {
    const Factors* factors = &factors_[depth * points_];
    const double* above = &products_[(depth - 1) * points_ * stride_];
    leave(depth, [=](const Lanes& lanes, int64_t q, int64_t at) HWY_ATTR {
      return hn::Mul(hn::Mul(hn::Load(Tag(), above + at), hn::Set(Tag(), value)),
                     lanes.factor(factors[q], own_share));
    });
  }

  const ShapTree& shap_;
  const Tree& tree_;
  int output_;
  ShapBlock& block_;
  int64_t stride_;
  int64_t most_points_;
  Uncleared<Edge> edges_;       // by depth
  Uncleared<double> follows_;   // [depth][row]: o, over an edge and those above it on the same feature
  Uncleared<Factors> factors_;  // [depth][point]
  Uncleared<double> products_;  // these two are [depth][point][row]
  Uncleared<double> sums_;
  Uncleared<double> credited_;  // [node][row], by the earlier walks; null if there is only one

  // Of the present walk.
  const QuadraturePoint* first_point_ = nullptr;
  int64_t points_ = 0;
  bool is_first_ = true;
  bool is_last_ = true;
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
