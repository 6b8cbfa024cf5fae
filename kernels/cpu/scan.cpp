#include "kernels/cpu/scan.h"

#include <algorithm>
#include <array>
#include <bit>

#include "kernels/cpu/category_scan.h"
#include "kernels/cpu/lanes.h"
#include "kernels/cpu/listed_codes.h"
#include "kernels/cpu/shortlist.h"

namespace coppice {
namespace {

// The codes of a feature that a node's rows have.
using PresentCodes = std::array<uint64_t, max_codes / 64>;

// Each of these calls visit(code) for a feature's value bins, ascending.
struct EveryBin {
  int value_bins;

  template <class Visit>
  void operator()(const Visit& visit) const {
    for (int code = 0; code < value_bins; ++code) visit(code);
  }
};

struct BinsIn {
  const PresentCodes& codes;

  template <class Visit>
  void operator()(const Visit& visit) const {
    for (int word = 0; word < std::ssize(codes); ++word) {
      for (uint64_t rest = codes[word]; rest != 0; rest &= rest - 1)
        visit(64 * word + std::countr_zero(rest));
    }
  }
};

class Scan {
 public:
  Scan(const NodeTask& task, ScanScratch& scratch, std::span<int64_t> sums)
      : task_(task), rule_(task.rule), lanes_(task.rule.lanes), candidates_(scratch.candidates), sums_(sums) {
    scratch.bins.resize(listed_together * max_codes * lanes_);
    scratch_bins_ = bins_ = scratch.bins.data();
    std::fill(sums.begin(), sums.end(), 0);
    find_totals();
    choose_lanes();
  }

  Split over(std::span<const ListedFeature> features) {
    const bool from_rows = task_.node.summed == Summed::from_rows;
    const size_t together = task_.node.first_varying_only ? 1 : listed_together;
    while (!features.empty() && !(best_.varies && task_.node.first_varying_only)) {
      const auto group = features.first(std::min(together, features.size()));
      if (from_rows) sum_rows(group);
      for (size_t k = 0; k < group.size(); ++k) {
        if (candidates_.count + 2 * max_codes > SplitCandidates::capacity) keep_best();
        if (rule_.is_bounded) turn_to(task_.directions[&group[k] - task_.features.data()]);
        const bool varies = from_rows ? add_from_rows(group[k].feature, k) : add_from_histogram(group[k]);
        best_.varies |= varies && task_.rule.criterion != Criterion::gradient;
      }
      features = features.subspan(group.size());
    }
    keep_best();
    return best_;
  }

 private:
  void turn_to(int8_t direction) {
    if (direction != rule_.direction) keep_best();
    rule_.direction = direction;
  }

  void find_totals() {
    if (task_.node.summed != Summed::from_rows) {
      std::copy_n(task_.total(), lanes_, sums_.begin());
      return;
    }
    with_lanes(task_.rule, [&]<class Lanes>() {
      in_blocks(task_.rows, [&](Entries rows) { add_all<Lanes>(rows, lanes_, sums_.data()); });
    });
  }

  void choose_lanes() {
    candidates_.lanes.clear();
    candidates_.totals.clear();
    for (int lane = 0; lane < lanes_; ++lane) {
      if (task_.rule.by_class() && lane < task_.rule.classes() && sums_[lane] == 0) continue;
      candidates_.lanes.push_back(lane);
      candidates_.totals.push_back(sums_[lane]);
    }
    candidates_.left.reserve(lanes_ * SplitCandidates::capacity);
  }

  // This and the other `add` calls return whether the feature varies.
  bool add_from_histogram(ListedFeature listed) {
    const FeatureBins feature = task_.slab.features[listed.feature];
    const int64_t* stored = task_.histogram + int64_t{listed.offset} * lanes_;
    if (feature.absent_code < 0)
      return add_bins<false>(listed.feature, feature, stored, EveryBin{feature.value_bins});
    int64_t* absent = bins_ + int64_t{feature.absent_code} * lanes_;
    for (const int lane : candidates_.lanes) {
      absent[lane] = sums_[lane];
      for (int slot = 0; slot < feature.slots(); ++slot) {
        const int64_t sum = stored[slot * lanes_ + lane];
        bins_[feature.code_of(slot) * lanes_ + lane] = sum;
        absent[lane] -= sum;
      }
    }
    return add_bins<true>(listed.feature, feature, bins_, EveryBin{feature.value_bins});
  }

  void sum_rows(std::span<const ListedFeature> group) {
    present_ = {};
    with_lanes(task_.rule, [&]<class Lanes>() {
      const auto add = [bins = scratch_bins_, present = present_.data(), lanes = lanes_](
                           const Lanes& row, size_t k, size_t code) {
        row.add_to(bins + (k * max_codes + code) * Lanes::count(lanes));
        present[k][code / 64] |= uint64_t{1} << (code % 64);
      };
      in_blocks(task_.rows, [&](Entries rows) { visit_listed_codes<Lanes>(task_, rows, group, add); });
    });
  }

  bool add_from_rows(int32_t index, size_t in_group) {
    const FeatureBins feature = task_.slab.features[index];
    PresentCodes& present = present_[in_group];
    present[feature.value_bins / 64] &= ~(uint64_t{1} << (feature.value_bins % 64));
    bins_ = scratch_bins_ + in_group * max_codes * lanes_;
    return add_bins<true>(index, feature, bins_, BinsIn{present});
  }

  // `bins` is [code][lane]. If it is the scratch, it is cleared on the way.
  template <bool scratch, class Bins>
  bool add_bins(int32_t index, FeatureBins feature, const int64_t* bins, const Bins& for_each_bin) {
    if (feature.categorical) [[unlikely]]
      return score_categories(index, feature, bins, for_each_bin);
    const int32_t begin = candidates_.count;
    switch (candidates_.lanes.size()) {
      case 2:
        add_prefixes<2, scratch>(bins, for_each_bin);
        break;
      case 3:
        add_prefixes<3, scratch>(bins, for_each_bin);
        break;
      default:
        add_any_prefixes<scratch>(bins, for_each_bin);
    }
    const int32_t occupied = candidates_.count - begin;
    const int64_t missing_at = int64_t{feature.value_bins} * lanes_;
    const bool missing = feature.has_missing && is_occupied(bins + missing_at);
    if (missing) {
      add_missing_left(begin, bins + missing_at);
      if constexpr (scratch) std::fill_n(bins_ + missing_at, lanes_, 0);
    }
    if (occupied + (missing ? 1 : 0) < 2) {
      candidates_.count = begin;
      return false;
    }
    candidates_.runs.push_back({index, begin, candidates_.count, missing});
    return true;
  }

  // A categorical feature's candidates are scored at once, after those that came before them.
  template <class Bins>
  __attribute__((noinline)) bool score_categories(int32_t index, FeatureBins feature, const int64_t* bins,
                                                  const Bins& for_each_bin) {
    const int64_t stride = lanes_;
    std::array<uint8_t, max_codes> codes;
    size_t count = 0;
    for_each_bin([&](int code) {
      codes[count] = static_cast<uint8_t>(code);
      count += is_occupied(bins + code * stride) ? 1 : 0;
    });
    const CategorySums categories{index, feature, bins, std::span(codes).first(count),
                                  feature.has_missing && is_occupied(bins + feature.value_bins * stride)};
    if (categories.missing) codes[count++] = static_cast<uint8_t>(feature.value_bins);
    if (count >= 2) {
      keep_best();
      scan_categories(rule_, categories, candidates_, best_, sums_);
    }
    for (size_t i = 0; i < count && bins == bins_; ++i) std::fill_n(bins_ + codes[i] * stride, stride, 0);
    return count >= 2;
  }

  bool is_occupied(const int64_t* bin) const {
    return std::ranges::any_of(candidates_.lanes, [&](int lane) { return bin[lane] != 0; });
  }

  // Appends the running sums after each occupied bin. An empty bin is written too, and then written over.
  template <size_t used, bool scratch, class Bins>
  void add_prefixes(const int64_t* bins, const Bins& for_each_bin) {
    std::array<int64_t, used> lanes;
    std::copy_n(candidates_.lanes.begin(), used, lanes.begin());
    std::array<int64_t, used> running{};
    const int64_t stride = lanes_;
    int64_t* const cleared = bins_;
    int64_t* const left = candidates_.left_of(0);
    uint8_t* const codes = candidates_.bins.data();
    int64_t count = candidates_.count;
    for_each_bin([&](int code) {
      int64_t any = 0;
      for (size_t k = 0; k < used; ++k) {
        const int64_t sum = bins[code * stride + lanes[k]];
        if constexpr (scratch) cleared[code * stride + lanes[k]] = 0;
        any |= sum;
        running[k] += sum;
        left[k * SplitCandidates::capacity + count] = running[k];
      }
      codes[count] = static_cast<uint8_t>(code);
      count += any != 0 ? 1 : 0;
    });
    candidates_.count = static_cast<int32_t>(count);
  }

  template <bool scratch, class Bins>
  void add_any_prefixes(const int64_t* bins, const Bins& for_each_bin) {
    const int64_t stride = lanes_;
    const int32_t begin = candidates_.count;
    int32_t end = begin;
    for_each_bin([&](int code) {
      if (is_occupied(bins + code * stride)) candidates_.bins[end++] = static_cast<uint8_t>(code);
    });
    for (size_t k = 0; k < candidates_.lanes.size(); ++k) {
      const int64_t lane = candidates_.lanes[k];
      int64_t* left = candidates_.left_of(k);
      int64_t running = 0;
      for (int32_t i = begin; i < end; ++i) {
        const int64_t at = candidates_.bins[i] * stride + lane;
        left[i] = running += bins[at];
        if constexpr (scratch) bins_[at] = 0;
      }
    }
    candidates_.count = end;
  }

  // Follows each candidate from `begin` on with its twin that takes the missing rows too.
  void add_missing_left(int32_t begin, const int64_t* missing) {
    const int64_t count = candidates_.count - begin;
    for (size_t k = 0; k < candidates_.lanes.size(); ++k) {
      const int64_t more = missing[candidates_.lanes[k]];
      int64_t* left = candidates_.left_of(k) + begin;
      for (int64_t i = count - 1; i >= 0; --i) {
        const int64_t sum = left[i];
        left[2 * i] = sum;
        left[2 * i + 1] = sum + more;
      }
    }
    uint8_t* bins = candidates_.bins.data() + begin;
    for (int64_t i = count - 1; i >= 0; --i) bins[2 * i] = bins[2 * i + 1] = bins[i];
    candidates_.count += static_cast<int32_t>(count);
  }

  // Scores the gathered candidates and forgets them.
  void keep_best() {
    const int32_t found = candidates_.count == 0 ? -1 : best_candidate(rule_, candidates_, best_.score);
    if (found >= 0) {
      const SplitCandidates::Run run =
          *std::ranges::find_if(candidates_.runs, [&](auto r) { return found < r.end; });
      const int value_bins = task_.slab.features[run.feature].value_bins;
      const int32_t next = found + (run.missing ? 2 : 1);
      best_ = {.score = best_.score, .feature = run.feature, .varies = best_.varies};
      best_.bin = static_cast<uint8_t>(recorded_bin(task_.rule, candidates_.bins[found],
                                                    next < run.end ? candidates_.bins[next] : value_bins,
                                                    value_bins));
      const MissingSide side = (found - run.begin) % 2 == 0 ? MissingSide::right : MissingSide::left;
      best_.missing = run.missing ? side : MissingSide::none;
      for (size_t k = 0; k < candidates_.lanes.size(); ++k) {
        sums_[lanes_ + candidates_.lanes[k]] = candidates_.left_of(k)[found];
      }
    }
    candidates_.count = 0;
    candidates_.runs.clear();
  }

  const NodeTask& task_;
  SplitRule rule_;  // with the direction of the candidates at hand
  int lanes_;
  SplitCandidates& candidates_;
  std::span<int64_t> sums_;
  int64_t* scratch_bins_ = nullptr;
  int64_t* bins_ = nullptr;  // the part of the scratch that holds the feature at hand
  std::array<PresentCodes, listed_together> present_;
  Split best_;
};

}  // namespace

Split best_split(const NodeTask& task, bool one_slot_each, ScanScratch& scratch, std::span<int64_t> sums) {
  if (!can_shortlist(task)) return Scan(task, scratch, sums).over(task.features);
  make_shortlist(task, one_slot_each, scratch.shortlist);
  if (!scratch.shortlist.split) return Scan(task, scratch, sums).over(scratch.shortlist.features);
  std::ranges::copy(scratch.shortlist.sums, sums.begin());
  return *scratch.shortlist.split;
}

}  // namespace coppice
