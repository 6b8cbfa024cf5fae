#include "data/bin_plan.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "comm/bytes.h"
#include "data/edges.h"
#include "kernels/api/parallel.h"

namespace coppice {
namespace {

// Features [first_owned(rank), first_owned(rank + 1)) are that rank's to work out.
int64_t first_owned(int64_t feature_count, int rank, int ranks) { return feature_count * rank / ranks; }

// Frees the features as it goes.
Bytes pack(std::span<FeatureSurvey> features) {
  ByteWriter writer;
  for (FeatureSurvey& feature : features) {
    writer.put(feature.many_values);
    writer.put_all(feature.counts);
    writer.put(feature.sample.size());
    for (const std::vector<float>& piece : feature.sample) writer.put_all(piece);
    feature = {};
  }
  return writer.take();
}

void merge(ByteReader reader, std::span<FeatureSurvey> features) {
  for (FeatureSurvey& feature : features) {
    feature.many_values = reader.get<bool>() || feature.many_values;
    const auto counts = reader.get_all<ValueCount>();
    feature.counts.insert(feature.counts.end(), counts.begin(), counts.end());
    for (auto pieces = reader.get<size_t>(); pieces > 0; --pieces)
      feature.sample.push_back(reader.get_all<float>());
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
    if (rank != comm.rank()) messages[rank] = pack(owned_by(rank));
  }
  for (Bytes& message : comm.all_to_all(std::move(messages))) {
    if (!message.empty()) merge(ByteReader(message), owned_by(comm.rank()));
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

std::vector<float> edges_between_codes(int code_count) {
  std::vector<float> edges(std::max(code_count, 1));
  std::iota(edges.begin(), edges.end(), 0.5F);
  edges.back() = std::numeric_limits<float>::infinity();
  return edges;
}

BinPlan share_plans(Comm& comm, const BinPlan& mine) {
  ByteWriter writer;
  for (size_t feature = 0; feature < mine.profiles.size(); ++feature) {
    writer.put_all(mine.upper_edges[feature]);
    writer.put(mine.profiles[feature]);
  }
  BinPlan all{.suspects = all_gather_joined(comm, mine.suspects)};
  for (const Bytes& part : comm.all_gather(writer.take())) {
    for (ByteReader reader(part); !reader.done();) {
      all.upper_edges.push_back(reader.get_all<float>());
      all.profiles.push_back(reader.get<FeatureProfile>());
    }
  }
  return all;
}

}  // namespace

BinPlan plan_bins(Comm& comm, Survey survey, int64_t global_rows, std::span<const Categories> categories,
                  int max_bins, int threads) {
  const int64_t sampled_rows = comm.sum(survey.sampled_rows);
  const std::span<FeatureSurvey> owned = gather_by_feature(comm, survey.features);
  BinPlan mine{std::vector<std::vector<float>>(owned.size()), std::vector<FeatureProfile>(owned.size())};
  const int64_t first = owned.data() - survey.features.data();
  std::vector<FeatureValues> by_worker(threads);
  std::vector<std::vector<float>> suspects(owned.size());
  parallel_for(threads, std::ssize(owned), [&](int64_t index, int worker) {
    FeatureSurvey& feature = owned[index];
    FeatureValues& values = by_worker[worker];
    if (!feature.many_values) values.take_counts(std::move(feature.counts), global_rows);
    if (feature.many_values || std::ssize(values.present().values) > max_bins) {
      values.take_sample(feature.sample, sampled_rows);
    }
    const auto coded = std::ranges::equal_range(categories, first + index, {}, &Categories::feature);
    mine.upper_edges[index] = coded.empty() ? upper_edges_of(values.present(), max_bins)
                                            : edges_between_codes(coded.front().code_count);
    mine.profiles[index] = values.profile(mine.upper_edges[index]);
    mine.profiles[index].categorical = !coded.empty();
    if (coded.empty()) suspects[index] = suspect_values(values.present());
  });
  for (size_t index = 0; index < owned.size(); ++index) {
    for (const float value : suspects[index])
      mine.suspects.push_back({static_cast<int32_t>(first + index), value});
  }
  return share_plans(comm, mine);
}

}  // namespace coppice
