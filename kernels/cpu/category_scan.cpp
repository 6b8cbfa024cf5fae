#include "kernels/cpu/category_scan.h"

#include <algorithm>
#include <functional>

#include "kernels/api/category_rule.h"

namespace coppice {
namespace {

class CategoryScan {
 public:
  CategoryScan(const SplitRule& rule, const CategorySums& categories, Candidates& candidates,
               std::span<int64_t> sums)
      : rule_(rule),
        categories_(categories),
        candidates_(candidates),
        total_(sums.data()),
        left_(sums.data() + rule.lanes),
        count_(static_cast<int>(categories.occupied.size())),
        sides_(categories.missing ? 2 : 1),
        one_hot_(is_one_hot(rule, categories.bins)) {}

  void improve(Split& best) {
    const auto total = [&](int lane) { return total_[lane]; };
    int ordering_class = -1;
    for (int orders = one_hot_ ? 1 : order_count(rule_, total); orders > 0; --orders) {
      ordering_class = next_ordering_class(rule_, total, ordering_class);
      sort(ordering_class);
      gather();
      const int32_t found = best_candidate(rule_, candidates_, best.score);
      if (found >= 0) record(found, best);
    }
    candidates_.count = 0;
  }

 private:
  struct Keyed {
    double key;
    int code;
  };

  int64_t sum_of(int code, int lane) const { return categories_.sums[int64_t{code} * rule_.lanes + lane]; }

  void sort(int ordering_class) {
    for (int i = 0; i < count_; ++i) {
      const int code = categories_.occupied[i];
      const auto sums = [&](int lane) { return sum_of(code, lane); };
      order_[i] = {one_hot_ ? 0 : category_key(rule_, ordering_class, sums), code};
    }
    if (one_hot_) return;
    std::sort(order_.begin(), order_.begin() + count_,
              [](Keyed a, Keyed b) { return a.key < b.key || (a.key == b.key && a.code < b.code); });
  }

  // A candidate's bin is the place in the order of the last category that it chooses.
  void gather() {
    for (size_t k = 0; k < candidates_.lanes.size(); ++k) {
      const int lane = candidates_.lanes[k];
      const int64_t missing = categories_.missing ? sum_of(categories_.bins.value_bins, lane) : 0;
      int64_t* left = candidates_.left_of(k);
      int32_t next = 0;
      int64_t chosen = 0;
      for (int place = 0; place < count_; ++place) {
        chosen = (one_hot_ ? 0 : chosen) + sum_of(order_[place].code, lane);
        if (!one_hot_ && !may_choose(rule_, place + 1, count_)) continue;
        left[next] = chosen;
        left[next + 1] = chosen + missing;  // written over if there is one side
        candidates_.bins[next] = candidates_.bins[next + 1] = static_cast<uint8_t>(place);
        next += sides_;
      }
      candidates_.count = next;
    }
  }

  void record(int32_t found, Split& best) const {
    for (size_t k = 0; k < candidates_.lanes.size(); ++k)
      left_[candidates_.lanes[k]] = candidates_.left_of(k)[found];
    const bool right = chosen_go_right(weight_in(rule_, [&](int lane) { return left_[lane]; }),
                                       weight_in(rule_, [&](int lane) { return total_[lane]; }));
    if (right) std::transform(total_, total_ + rule_.lanes, left_, left_, std::minus());

    best = {.score = best.score,
            .feature = categories_.feature,
            .missing = side_of_missing(categories_.missing, found % sides_ == 1, right),
            .varies = best.varies,
            .categorical = true};
    const int last = candidates_.bins[found];
    for (int place = 0; place < count_; ++place) {
      if ((one_hot_ ? place == last : place <= last) == right) best.right_categories.add(order_[place].code);
    }
  }

  const SplitRule& rule_;
  const CategorySums& categories_;
  Candidates& candidates_;
  const int64_t* total_;
  int64_t* left_;
  int count_;
  int sides_;  // candidates for each choice of categories
  bool one_hot_;
  std::array<Keyed, max_codes> order_;
};

}  // namespace

void scan_categories(const SplitRule& rule, const CategorySums& categories, Candidates& candidates,
                     Split& best, std::span<int64_t> sums) {
  CategoryScan(rule, categories, candidates, sums).improve(best);
}

}  // namespace coppice
