#include "kernels/cpu/shortlist.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/shortlist.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace coppice::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Pair = std::array<int64_t, 2>;  // a bin's two sums

Pair pair_at(const int64_t* bins, int64_t index) { return {bins[2 * index], bins[2 * index + 1]}; }
Pair plus(Pair a, Pair b) { return {a[0] + b[0], a[1] + b[1]}; }
Pair minus(Pair a, Pair b) { return {a[0] - b[0], a[1] - b[1]}; }

using Reals = hn::CappedTag<double, 8>;
using Real = hn::Vec<Reals>;

// A formula scores a split from its children's two sums in real units, alone or in vectors, to the same bits.
// The score is the same whichever child is called the left.
template <bool shrinks>
struct GradientFormula {
  SplitRule rule;

  double first_unit() const { return rule.value_unit; }
  double second_unit() const { return rule.weight_unit; }

  double of(double left_g, double left_h, double right_g, double right_h) const {
    return unclipped_score(rule, left_g, left_h, right_g, right_h);
  }

  HWY_INLINE Real of(Real left_g, Real left_h, Real right_g, Real right_h) const {
    const Reals reals;
    const auto size_of = [&](Real g) HWY_ATTR {
      return shrinks ? hn::Max(hn::Abs(g) - hn::Set(reals, rule.alpha), hn::Zero(reals)) : g;
    };
    const Real left = size_of(left_g);
    const Real right = size_of(right_g);
    const Real left_mass = left_h + hn::Set(reals, rule.lambda);
    const Real right_mass = right_h + hn::Set(reals, rule.lambda);
    const Real score = (left * left * right_mass + right * right * left_mass) / (left_mass * right_mass);
    const Real lightest = hn::Set(reals, larger(rule.min_child_weight, rule.weight_unit));
    return hn::IfThenElse(hn::Ge(hn::Min(left_h, right_h), lightest), score, hn::Set(reals, no_score));
  }
};

// For two classes: `a` and `b` are their weights on the left, and `c` and `d` on the right.
struct GiniFormula {
  static double first_unit() { return 1; }
  static double second_unit() { return 1; }

  static double of(double a, double b, double c, double d) {
    return class_score(Criterion::gini, a * a + b * b, a + b, c * c + d * d, c + d);
  }

  static HWY_INLINE Real of(Real a, Real b, Real c, Real d) {
    const Real left = a + b;
    const Real right = c + d;
    const Real score = ((a * a + b * b) * right + (c * c + d * d) * left) / (left * right);
    return hn::IfThenElse(hn::Gt(hn::Min(left, right), hn::Zero(Reals())), score, hn::Set(Reals(), no_score));
  }
};

// Scores the splits of one node.
template <class Formula>
class Scorer {
 public:
  Scorer(const Formula& formula, Pair total)
      : formula_(formula),
        first_total_(static_cast<double>(total[0]) * formula.first_unit()),
        second_total_(static_cast<double>(total[1]) * formula.second_unit()) {}

  double of(Pair left) const {
    const double first = static_cast<double>(left[0]) * formula_.first_unit();
    const double second = static_cast<double>(left[1]) * formula_.second_unit();
    return formula_.of(first, second, first_total_ - first, second_total_ - second);
  }

  // The highest score with one of the bins on the left; if `running`, with `left` and all bins up to it.
  template <bool running>
  double highest(const int64_t* bins, int64_t count, Pair left = {}) const {
    double best = no_score;
    int64_t done = 0;
#if HWY_TARGET != HWY_SCALAR
    done = count / width * width;
    if (done > 0) best = highest_in_vectors<running>(bins, done, left);
#endif
    for (; done < count; ++done) {
      left = running ? plus(left, pair_at(bins, done)) : pair_at(bins, done);
      best = larger(best, of(left));
    }
    return best;
  }

  // For children whose sums are in whole units.
  HWY_INLINE Real of(Real first_units, Real second_units) const {
    const Reals reals;
    return of_left(first_units * hn::Set(reals, formula_.first_unit()),
                   second_units * hn::Set(reals, formula_.second_unit()));
  }

 private:
  HWY_INLINE Real of_left(Real first, Real second) const {
    return formula_.of(first, second, hn::Set(Reals(), first_total_) - first,
                       hn::Set(Reals(), second_total_) - second);
  }

#if HWY_TARGET != HWY_SCALAR
  using Integers = hn::RebindToSigned<Reals>;
  using OnePair = hn::FixedTag<int64_t, 2>;
  static constexpr auto width = static_cast<int64_t>(hn::MaxLanes(Reals()));

  template <class Tag>
  static HWY_INLINE hn::Vec<Tag> repeat(Tag tag, hn::Vec<OnePair> pair) {
    alignas(16) Pair sums;
    hn::Store(pair, OnePair(), sums.data());
    return hn::LoadDup128(tag, sums.data());
  }

  // The sums after each of a vector's worth of bins.
  template <bool running, class Tag>
  static HWY_INLINE hn::Vec<Tag> advance(Tag tag, const int64_t* bins, hn::Vec<OnePair>& sum,
                                         hn::Vec<OnePair> start) {
    if constexpr (hn::MaxLanes(Tag()) == 2) {
      return sum = hn::Add(running ? sum : start, hn::LoadU(tag, bins));
    } else {
      const hn::Half<Tag> half;
      if constexpr (!running) return hn::Add(repeat(tag, start), hn::LoadU(tag, bins));
      const auto lower = advance<running>(half, bins, sum, start);
      return hn::Combine(tag, advance<running>(half, bins + hn::MaxLanes(half), sum, start), lower);
    }
  }

  template <bool running>
  HWY_INLINE double highest_in_vectors(const int64_t* bins, int64_t count, Pair& left) const {
    const Reals reals;
    // The last bit of these doubles is worth one unit, so a sum that is added to their bits is converted.
    static_assert(small_sum_bits <= 51);
    const double first_bias = 0x1.8p52 * formula_.first_unit();
    const double second_bias = 0x1.8p52 * formula_.second_unit();
    const Pair bias = {bits_as<int64_t>(first_bias), bits_as<int64_t>(second_bias)};
    const auto start = hn::LoadU(OnePair(), plus(left, bias).data());
    auto sum = start;
    Real best = hn::Set(reals, no_score);
    for (const int64_t* end = bins + 2 * count; bins < end; bins += 2 * width) {
      const Real some = hn::BitCast(reals, advance<running>(Integers(), bins, sum, start));
      const Real more = hn::BitCast(reals, advance<running>(Integers(), bins + width, sum, start));
      const Real first = hn::InterleaveLower(reals, some, more) - hn::Set(reals, first_bias);
      const Real second = hn::InterleaveUpper(reals, some, more) - hn::Set(reals, second_bias);
      best = hn::Max(best, of_left(first, second));
    }
    hn::StoreU(sum, OnePair(), left.data());
    left = minus(left, bias);
    return hn::GetLane(hn::MaxOfLanes(reals, best));
  }
#endif

  Formula formula_;
  double first_total_;
  double second_total_;
};

// An empty bin only repeats a candidate, or its mirror image, so it need not be skipped.
template <class AnyScorer>
double highest_of_feature(const AnyScorer& scorer, FeatureBins feature, const int64_t* bins, Pair total) {
  const int slots = feature.slots();
  if (slots == 1 && feature.absent_code >= 0) return scorer.of(pair_at(bins, 0));
  std::array<int64_t, size_t{2} * max_codes> by_code;
  if (feature.absent_code >= 0) {
    Pair absent = total;
    for (int slot = 0; slot < slots; ++slot) absent = minus(absent, pair_at(bins, slot));
    const int64_t before = 2 * int64_t{feature.absent_code};
    std::copy(bins + before, bins + 2 * int64_t{slots},
              std::ranges::copy(absent, std::copy_n(bins, before, by_code.begin())).out);
    bins = by_code.data();
  }
  const double best = scorer.template highest<true>(bins, feature.value_bins);
  const Pair missing = feature.has_missing ? pair_at(bins, feature.value_bins) : Pair{};
  return missing == Pair{} ? best
                           : larger(best, scorer.template highest<true>(bins, feature.value_bins, missing));
}

// highest_of(a numeric feature) is its best score.
template <class HighestOf>
HWY_INLINE void list_by_feature(const NodeTask& task, std::vector<ListedFeature>& shortlist,
                                const HighestOf& highest_of) {
  double best = no_score;
  std::ptrdiff_t leader = -1;
  const ListedFeature* leading = nullptr;
  for (const ListedFeature& listed : task.features) {
    if (task.slab.features[listed.feature].categorical) {
      shortlist.push_back(listed);
      continue;
    }
    const double score = highest_of(listed);
    leader = score > best ? std::ssize(shortlist) : leader;
    leading = score > best ? &listed : leading;
    best = larger(best, score);
  }
  if (leading != nullptr) shortlist.insert(shortlist.begin() + leader, *leading);
}

#if HWY_TARGET <= HWY_AVX2
// A node of a few rows needs no bins. Each row's code is a threshold in a lane, to which every row is
// compared.
class FewRows {
 public:
  using Words = hn::CappedTag<int32_t, 16>;
  static constexpr size_t width = hn::MaxLanes(Words());
  static constexpr size_t most = 4 * width;

  // False if the classes' weights might not fit the lanes. Narrow gradients always do.
  HWY_INLINE bool gather(const NodeTask& task) {
    const bool is_gini = task.rule.criterion == Criterion::gini;
    in_blocks(task.rows, [&](Entries rows) HWY_ATTR {
      for (const Entry& entry : rows) {
        const auto [weight, value] = entry.statistic;
        of_row_[count_] = task.slab.codes + int64_t{entry.row} * task.slab.feature_count;
        total[0] += first_[count_] = is_gini ? weight * (1 - value) : value;
        total[1] += second_[count_++] = is_gini ? weight * value : weight;
      }
    });
    return count_ > 0 && total[0] + total[1] < INT32_MAX / 2;
  }

  template <class AnyScorer>
  HWY_INLINE double highest(const AnyScorer& scorer, int32_t feature, FeatureBins bins) {
    Thresholds& own = tried_[1 - leader_];
    std::array<int32_t, most>& codes = own.codes;
    for (size_t i = 0; i < count_; ++i) codes[i] = of_row_[i][feature];
    std::array<int32_t, 2> missing{};
    for (size_t i = 0; bins.has_missing && i < count_; ++i) {
      missing[0] += codes[i] == bins.value_bins ? first_[i] : 0;
      missing[1] += codes[i] == bins.value_bins ? second_[i] : 0;
    }
    Real best = hn::Set(Reals(), no_score);
    const Words words;
    for (size_t begin = 0; begin < count_; begin += width) {
      const auto thresholds = hn::IfThenElse(hn::FirstN(words, count_ - begin),
                                             hn::Load(words, &codes[begin]), hn::Set(words, codes[0]));
      auto first = hn::Zero(words);  // both on the right
      auto second = hn::Zero(words);
      for (size_t i = 0; i < count_; ++i) {
        const auto is_right = hn::Gt(hn::Set(words, codes[i]), thresholds);
        first += hn::IfThenElseZero(is_right, hn::Set(words, first_[i]));
        second += hn::IfThenElseZero(is_right, hn::Set(words, second_[i]));
      }
      const auto score = [&](auto firsts, auto seconds) HWY_ATTR {
        const hn::Half<Words> half;
        const auto lower = [&](auto sums)
                               HWY_ATTR { return hn::PromoteTo(Reals(), hn::LowerHalf(half, sums)); };
        const auto upper = [&](auto sums)
                               HWY_ATTR { return hn::PromoteTo(Reals(), hn::UpperHalf(half, sums)); };
        const auto note = [&](Real scores, size_t at) HWY_ATTR {
          hn::Store(scores, Reals(), &own.scores[at]);
          best = hn::Max(best, scores);
        };
        note(scorer.of(lower(firsts), lower(seconds)), begin);
        if (count_ > begin + width / 2) note(scorer.of(upper(firsts), upper(seconds)), begin + width / 2);
      };
      score(first, second);
      hn::Store(first, words, &own.first[begin]);
      hn::Store(second, words, &own.second[begin]);
      // Where the threshold is the missing code, this leaves the right side a weight below zero, and no
      // score.
      if (missing != std::array<int32_t, 2>{})
        score(first - hn::Set(words, missing[0]), second - hn::Set(words, missing[1]));
    }
    const double highest = hn::GetLane(hn::MaxOfLanes(Reals(), best));
    own.has_missing = missing != std::array<int32_t, 2>{};
    leader_ ^= highest > best_score_ ? 1 : 0;
    best_score_ = larger(best_score_, highest);
    return highest;
  }

  // Of the one feature on the shortlist, if that is numeric and none of the rows lacks it. All rows have
  // weight.
  HWY_INLINE void tell_split(const NodeTask& task, Shortlist& shortlist) const {
    const Thresholds& own = tried_[leader_];
    if (best_score_ == no_score || own.has_missing) return;
    size_t lowest = max_codes * most;  // of the best thresholds, and its row
    for (size_t i = 0; i < count_; ++i)
      lowest = std::min(lowest, (own.scores[i] == best_score_ ? own.codes[i] : max_codes) * most + i);
    const size_t row = lowest % most;
    uint32_t gap = max_codes;  // to the next code; for a lower one it wraps round
    for (size_t i = 0; i < count_; ++i)
      gap = smaller(gap, static_cast<uint32_t>(own.codes[i] - own.codes[row] - 1));
    const int next = own.codes[row] + 1 + static_cast<int>(gap);
    const int32_t feature = shortlist.features[0].feature;
    const int bin = recorded_bin(task.rule, own.codes[row], next, task.slab.features[feature].value_bins);
    shortlist.split = {
        .score = best_score_, .feature = feature, .bin = static_cast<uint8_t>(bin), .varies = true};
    shortlist.sums = {total[0], total[1], total[0] - own.first[row], total[1] - own.second[row]};
  }

  Pair total{};

 private:
  // A feature's, one for each row, with the sums on their right.
  struct alignas(64) Thresholds {
    std::array<int32_t, most> codes{};
    std::array<int32_t, most> first;
    std::array<int32_t, most> second;
    std::array<double, most> scores;
    bool has_missing = false;
  };

  size_t count_ = 0;
  std::array<const uint8_t*, most> of_row_;
  std::array<int32_t, most> first_;
  std::array<int32_t, most> second_;
  std::array<Thresholds, 2> tried_;  // the best feature so far, and room for the next
  size_t leader_ = 0;
  double best_score_ = no_score;
};
#endif

// Each slot is one candidate. The features must be neighbours in the histogram.
template <class AnyScorer>
void list_by_slot(const AnyScorer& scorer, const NodeTask& task, std::vector<ListedFeature>& shortlist) {
  constexpr size_t together = 64;
  const auto bins_of = [&](ListedFeature listed) { return task.histogram + 2 * int64_t{listed.offset}; };
  double best = no_score;
  std::span<const ListedFeature> leaders;
  for (size_t first = 0; first < task.features.size(); first += together) {
    const auto some = task.features.subspan(first, std::min(together, task.features.size() - first));
    const double score = scorer.template highest<false>(bins_of(some[0]), std::ssize(some));
    if (score > best) leaders = some;
    best = larger(best, score);
  }
  const auto wins = [&](ListedFeature listed) { return scorer.of(pair_at(bins_of(listed), 0)) == best; };
  if (leaders.empty()) return;
  const auto winner = std::ranges::find_if(leaders, wins);
  if (winner == leaders.end()) throw std::logic_error("a split's scores in vectors and alone differ");
  shortlist.push_back(*winner);
}

bool are_neighbours(const NodeTask& task) {
  if (task.features.empty()) return true;
  int32_t next = task.features[0].offset;
  return std::ranges::all_of(task.features, [&](ListedFeature listed) {
    return listed.offset == next++ && task.slab.features[listed.feature].slots() == 1;
  });
}

template <class Formula>
void list_from_rows([[maybe_unused]] const Formula& formula, const NodeTask& task, Shortlist& shortlist) {
#if HWY_TARGET <= HWY_AVX2
  if (FewRows rows; !task.slab.sparse && rows_in(task.rows) <= int64_t{FewRows::most} && rows.gather(task)) {
    const Scorer<Formula> scorer(formula, rows.total);
    list_by_feature(task, shortlist.features, [&](ListedFeature listed) HWY_ATTR {
      return rows.highest(scorer, listed.feature, task.slab.features[listed.feature]);
    });
    if (task.rule.criterion == Criterion::gini && shortlist.features.size() == 1)
      rows.tell_split(task, shortlist);
    return;
  }
#endif
  shortlist.features.assign(task.features.begin(), task.features.end());
}

template <class Formula>
void list(const Formula& formula, const NodeTask& task, bool one_slot_each, Shortlist& shortlist) {
  if (task.node.summed == Summed::from_rows) return list_from_rows(formula, task, shortlist);
  const Pair total = pair_at(task.total(), 0);
  const Scorer<Formula> scorer(formula, total);
  if (one_slot_each && (task.node.list_size == all_features || are_neighbours(task))) {
    list_by_slot(scorer, task, shortlist.features);
  } else {
    list_by_feature(task, shortlist.features, [&](ListedFeature listed) HWY_ATTR {
      return highest_of_feature(scorer, task.slab.features[listed.feature],
                                task.histogram + 2 * int64_t{listed.offset}, total);
    });
  }
}

}  // namespace

void make_shortlist_for_target(const NodeTask& task, bool one_slot_each, Shortlist& shortlist) {
  shortlist.features.clear();
  shortlist.split.reset();
  if (task.rule.criterion == Criterion::gini) return list(GiniFormula{}, task, one_slot_each, shortlist);
  if (task.rule.alpha > 0) return list(GradientFormula<true>{task.rule}, task, one_slot_each, shortlist);
  list(GradientFormula<false>{task.rule}, task, one_slot_each, shortlist);
}

}  // namespace coppice::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace coppice {

HWY_EXPORT(make_shortlist_for_target);

void make_shortlist(const NodeTask& task, bool one_slot_each, Shortlist& shortlist) {
  HWY_DYNAMIC_DISPATCH(make_shortlist_for_target)(task, one_slot_each, shortlist);
}

}  // namespace coppice
#endif
