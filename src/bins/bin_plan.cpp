#include "bins/bin_plan.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "bins/edges.h"
#include "comm/bytes.h"
#include "kernels/api/parallel.h"
#include "kernels/api/slab.h"

namespace coppice {
namespace {

// Features [first_owned(rank), first_owned(rank + 1)) are that rank's to work out.
int64_t first_owned(int64_t feature_count, int rank, int ranks) { return feature_count * rank / ranks; }

// Frees the features as it goes.
Bytes pack_surveys(std::span<FeatureSurvey> features) {
  ByteWriter writer;
  for (FeatureSurvey& feature : features) writer.put(std::exchange(feature, {}));
  return writer.take();
}

void merge_surveys(const Bytes& message, std::span<FeatureSurvey> features) {
  ByteReader reader(message);
  for (FeatureSurvey& feature : features) {
    auto other = reader.get<FeatureSurvey>();
    feature.many_values = feature.many_values || other.many_values;
    feature.thinning = std::max(feature.thinning, other.thinning);
    feature.counts.insert(feature.counts.end(), other.counts.begin(), other.counts.end());
    std::ranges::move(other.sample, std::back_inserter(feature.sample));
  }
}

// Collective. Returns the features that this rank owns, with what all ranks saw of them.
std::span<FeatureSurvey> gather_by_feature(Comm& comm, std::span<FeatureSurvey> features) {
  const auto owned_by = [&](int rank) {
    const int64_t first = first_owned(std::ssize(features), rank, comm.size());
    return features.subspan(first, first_owned(std::ssize(features), rank + 1, comm.size()) - first);
  };
  std::vector<Bytes> messages(comm.size());
  for (int rank = 0; rank < comm.size(); ++rank) {
    if (rank != comm.rank()) messages[rank] = pack_surveys(owned_by(rank));
  }
  for (Bytes& message : comm.all_to_all(std::move(messages))) {
    if (!message.empty()) merge_surveys(message, owned_by(comm.rank()));
    message = Bytes();
  }
  return owned_by(comm.rank());
}

// One thread's view of one feature at a time; its buffers serve them all.
class alignas(64) FeatureValues {
 public:
  const ValueDistribution& present() const { return present_; }

  void take_counts(std::vector<ValueCount> counts, int64_t rows) {
    start(rows);
    int64_t zeros = rows;
    for (const auto [value, count] : counts) {
      zeros -= count;
      missing_ += std::isnan(value) ? count : 0;
    }
    std::erase_if(counts, [](const ValueCount& entry) { return std::isnan(entry.value); });
    if (zeros > 0) counts.push_back({0, zeros});
    std::ranges::sort(counts, {}, &ValueCount::value);
    for (const auto [value, count] : counts) present_.add(value, count);
  }

  void take_sample(const std::vector<std::vector<float>>& pieces, int64_t rows) {
    start(rows);
    sorted_.clear();
    for (const std::vector<float>& piece : pieces) sorted_.insert(sorted_.end(), piece.begin(), piece.end());
    const int64_t zeros = rows - std::ssize(sorted_);
    missing_ = static_cast<int64_t>(std::erase_if(sorted_, [](float value) { return std::isnan(value); }));
    radix_sort(sorted_, scratch_);
    const auto positives = std::ranges::lower_bound(sorted_, 0.0F);
    for (const float value : std::span(sorted_.begin(), positives)) present_.add(value, 1);
    if (zeros > 0) present_.add(0, zeros);
    for (const float value : std::span(positives, sorted_.end())) present_.add(value, 1);
  }

  FeatureProfile profile(std::span<const float> edges) const {
    const auto& [values, counts] = present_;
    FeatureProfile profile;
    int64_t most = 0;
    auto begin = counts.begin();
    for (int code = 0; code < std::ssize(edges); ++code) {
      const auto end = counts.begin() + (std::ranges::upper_bound(values, edges[code]) - values.begin());
      if (const int64_t rows = std::reduce(begin, end); rows > most) {
        most = rows;
        profile = {code, values[std::max_element(begin, end) - counts.begin()]};
      }
      begin = end;
    }
    if (missing_ > most) {
      most = missing_;
      profile = {static_cast<int>(edges.size()), std::numeric_limits<float>::quiet_NaN()};
    }
    profile.share_elsewhere =
        static_cast<double>(rows_ - most) / static_cast<double>(std::max<int64_t>(rows_, 1));
    const auto zero = std::ranges::find(values, 0.0F);
    const int64_t zeros = zero == values.end() ? 0 : counts[zero - values.begin()];
    profile.share_nonzero =
        static_cast<double>(rows_ - zeros) / static_cast<double>(std::max<int64_t>(rows_, 1));
    return profile;
  }

 private:
  void start(int64_t rows) {
    present_.values.clear();
    present_.counts.clear();
    rows_ = rows;
    missing_ = 0;
  }

  ValueDistribution present_;
  int64_t rows_ = 0;
  int64_t missing_ = 0;
  std::vector<float> sorted_;
  std::vector<float> scratch_;
};

// The counted values, thinned as if one thread had seen all rows. Zero is left to the sample.
ValueDistribution evenly_thinned(const ValueDistribution& counted, int thinning) {
  for (;; ++thinning) {
    ValueDistribution left;
    for (size_t i = 0; i < counted.values.size(); ++i) {
      const float value = counted.values[i];
      if (value != 0 && outlasts(value, thinning)) left.add(value, counted.counts[i]);
    }
    if (left.values.size() <= most_counted_values) return left;
  }
}

// The sample tells which values are common, and `rare` stands for all others. Each sampled row is `stride`
// rows of the table.
std::vector<float> edges_of_rare_values(const ValueDistribution& sampled, int64_t stride,
                                        const ValueDistribution& rare, int max_bins) {
  std::vector<ValueCount> counts;
  counts.reserve(rare.values.size() + sampled.values.size());
  for (size_t i = 0; i < rare.values.size(); ++i) counts.push_back({rare.values[i], rare.counts[i]});
  for (size_t i = 0; i < sampled.values.size(); ++i)
    counts.push_back({sampled.values[i], 1 + (sampled.counts[i] - 1) * stride});
  std::ranges::sort(counts, {}, &ValueCount::value);
  ValueDistribution both;
  for (const auto [value, count] : counts) both.add(value, count);
  std::vector<float> edges = upper_edges_of(both, max_bins);
  for (size_t i = 0; i < sampled.values.size(); ++i) {
    if (sampled.counts[i] > 1) fence_in(sampled.values[i], edges);
  }
  return edges;
}

struct SurveyedRows {
  int64_t all = 0;
  int64_t sampled = 0;
};

// The numbers of bins that are too few for the feature's `distinct` values, and of which those in the sample
// would fill no more than half.
BinCounts bins_too_many_for(int64_t sampled, int64_t distinct) {
  BinCounts counts;
  for (int64_t bins = 2 * sampled; bins < std::min<int64_t>(distinct, BinCounts().size()); ++bins)
    counts.set(bins);
  return counts;
}

// Leaves `values` with what the profile is to be made from, and adds to `rare_value_bins`.
std::vector<float> find_edges(FeatureSurvey& feature, SurveyedRows rows, int max_bins, FeatureValues& values,
                              BinCounts& rare_value_bins) {
  if (feature.many_values) {
    values.take_sample(feature.sample, rows.sampled);
    return upper_edges_of(values.present(), max_bins);
  }
  values.take_counts(std::move(feature.counts), rows.all);
  const int64_t distinct = feature.thinning > 0 ? max_codes : std::ssize(values.present().values);
  if (distinct <= max_bins) return upper_edges_of(values.present(), max_bins);

  const ValueDistribution counted = values.present();
  values.take_sample(feature.sample, rows.sampled);
  const BinCounts too_many = bins_too_many_for(std::ssize(values.present().values), distinct);
  rare_value_bins |= too_many;
  if (!too_many[max_bins]) return upper_edges_of(values.present(), max_bins);
  return edges_of_rare_values(values.present(), rows.all / std::max<int64_t>(rows.sampled, 1),
                              evenly_thinned(counted, feature.thinning), max_bins);
}

std::vector<float> edges_between_codes(int code_count) {
  std::vector<float> edges(std::max(code_count, 1));
  std::iota(edges.begin(), edges.end(), 0.5F);
  edges.back() = std::numeric_limits<float>::infinity();
  return edges;
}

BinPlan share_plans(Comm& comm, const BinPlan& mine) {
  BinPlan all{all_gather_joined(comm, mine.upper_edges), all_gather_joined(comm, mine.profiles),
              all_gather_joined(comm, mine.suspects)};
  for (const BinCounts& counts : all_gather_values(comm, mine.rare_value_bins)) all.rare_value_bins |= counts;
  return all;
}

}  // namespace

BinPlan plan_bins(Comm& comm, Survey survey, int64_t global_rows, std::span<const Categories> categories,
                  int max_bins, int threads) {
  const SurveyedRows rows{global_rows, comm.sum(survey.sampled_rows)};
  const std::span<FeatureSurvey> owned = gather_by_feature(comm, survey.features);
  BinPlan mine{std::vector<std::vector<float>>(owned.size()), std::vector<FeatureProfile>(owned.size())};
  const int64_t first = owned.data() - survey.features.data();
  std::vector<FeatureValues> by_worker(threads);
  std::vector<std::vector<float>> suspects(owned.size());
  std::vector<BinCounts> rare_value_bins(threads);
  parallel_for(threads, std::ssize(owned), [&](int64_t index, int worker) {
    FeatureValues& values = by_worker[worker];
    const auto coded = std::ranges::equal_range(categories, first + index, {}, &Categories::feature);
    mine.upper_edges[index] = find_edges(owned[index], rows, max_bins, values, rare_value_bins[worker]);
    if (!coded.empty()) mine.upper_edges[index] = edges_between_codes(coded.front().code_count);
    mine.profiles[index] = values.profile(mine.upper_edges[index]);
    mine.profiles[index].categorical = !coded.empty();
    if (coded.empty()) suspects[index] = suspect_values(values.present());
  });
  for (size_t index = 0; index < owned.size(); ++index) {
    for (const float value : suspects[index])
      mine.suspects.push_back({static_cast<int32_t>(first + index), value});
  }
  for (const BinCounts& counts : rare_value_bins) mine.rare_value_bins |= counts;
  return share_plans(comm, mine);
}

}  // namespace coppice
