#include "kernels/cpu/category_scan.h"

#include <algorithm>
#include <functional>

#include "kernels/api/category_rule.h"

namespace coppice {
namespace {

class CategoryScan {
 public:
  CategoryScan(const SplitRule& rule, const CategorySums& categories, SplitCandidates& candidates,
               std::span<int64_t> sums)
      : rule_(rule),
        categories_(categories),
        candidates_(candidates),
        total_(sums.data()),
        left_(sums.data() + rule.lanes),
        count_(empty_categories_take_part(rule) ? categories.bins.value_bins
                                                : static_cast<int>(categories.occupied.size())),
        sides_(categories.missing ? 2 : 1),
        one_hot_(is_one_hot(rule, categories.bins)) {}

  void improve(Split& best) {
    const auto total = [&](int lane) { return total_[lane]; };
    list_candidates();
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

  // A candidate's bin is the place in the order of the last category that it chooses.
  void list_candidates() {
    const auto list = [&](int place) {
      for (int side = 0; side < sides_; ++side)
        candidates_.bins[candidates_.count++] = static_cast<uint8_t>(place);
    };
    const auto turn = [&](int place) { return one_hot_ ? place : turn_of_prefix(rule_, place, count_); };
    int front = 0;
    for (; front < count_ && turn(front) == front; ++front) list(front);
    for (int back = count_ - 1; back >= front && turn(back) != no_turn; --back) list(back);
  }

  // Deep in a tree most categories are empty. Those with the key zero are in order already, so they sit out.
  void sort(int ordering_class) {
    std::array<Keyed, max_codes> zeros;
    auto zeros_end = zeros.begin();
    auto end = order_.begin();
    for (int i = 0; i < count_; ++i) {
      const int code = empty_categories_take_part(rule_) ? i : categories_.occupied[i];
      const auto sums = [&](int lane) { return sum_of(code, lane); };
      const double key = one_hot_ ? 0 : category_key(rule_, ordering_class, sums);
      *(key == 0 ? zeros_end++ : end++) = {key, code};
    }
    std::sort(order_.begin(), end,
              [](Keyed a, Keyed b) { return a.key < b.key || (a.key == b.key && a.code < b.code); });
    const auto positive =
        std::partition_point(order_.begin(), end, [](Keyed keyed) { return keyed.key < 0; });
    std::rotate(positive, end, std::copy(zeros.begin(), zeros_end, end));
  }

  void gather() {
    std::array<int64_t, max_codes> chosen;
    for (size_t k = 0; k < candidates_.lanes.size(); ++k) {
      const int lane = candidates_.lanes[k];
      int64_t running = 0;
      for (int place = 0; place < count_; ++place)
        chosen[place] = running = (one_hot_ ? 0 : running) + sum_of(order_[place].code, lane);
      int64_t* left = candidates_.left_of(k);
      for (int32_t i = 0; i < candidates_.count; i += sides_) {
        left[i] = chosen[candidates_.bins[i]];
        if (categories_.missing) left[i + 1] = left[i] + sum_of(categories_.bins.value_bins, lane);
      }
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
  SplitCandidates& candidates_;
  const int64_t* total_;
  int64_t* left_;
  int count_;  // of the categories that take part
  int sides_;  // candidates for each choice of categories
  bool one_hot_;
  std::array<Keyed, max_codes> order_;
};

}  // namespace

void scan_categories(const SplitRule& rule, const CategorySums& categories, SplitCandidates& candidates,
                     Split& best, std::span<int64_t> sums) {
  CategoryScan(rule, categories, candidates, sums).improve(best);
}

}  // namespace coppice
