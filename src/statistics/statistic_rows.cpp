#include "statistics/statistic_rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "kernels/api/arithmetic.h"
#include "kernels/api/objectives/links.h"
#include "kernels/api/parallel.h"
#include "kernels/api/random.h"
#include "statistics/label_parts.h"

namespace coppice {
namespace {

constexpr double prior_rows = 2;  // a mean is drawn towards that of all labels as if by so many rows

using Edges = std::array<float, statistic_bins>;

// A step of the search at a time, so that many values' steps overlap.
void bin_values(const Edges& edges, std::span<const float> values, std::span<uint32_t> bins) {
  std::ranges::fill(bins, 0);
  for (uint32_t step = statistic_bins / 2; step > 0; step /= 2) {
    for (size_t at = 0; at < values.size(); ++at)
      bins[at] += step * static_cast<uint32_t>(edges[bins[at] + step - 1] < values[at]);
  }
}

template <class Edge>
Edges edges_by(const Edge& edge) {
  Edges edges{};
  for (int bin = 0; bin < statistic_bins - 1; ++bin) edges[bin] = static_cast<float>(edge(bin));
  edges.back() = std::numeric_limits<float>::infinity();
  return edges;
}

// The rows' terms, as integers so that their sums are exact: one, the weight, and the weighted targets.
class Terms {
 public:
  // Collective.
  Terms(Comm& comm, const TrainingRows& rows, std::span<const uint8_t> trained, int means)
      : lanes_(2 + means), terms_(trained.size() * lanes_) {
    std::vector<float> weights = weights_within(rows, trained);
    const bool is_exposed = rows.schema.offset && rows.schema.offset->is_exposure;
    for (size_t row = 0; is_exposed && row < weights.size(); ++row)
      weights[row] *= portable_exp(rows.offsets[row]);
    const int64_t count = comm.sum(std::ranges::count(trained, 1));
    const int bits = bits_per_term(count, 62);
    const double heaviest = largest_weight(comm, weights);
    const double weight_scale = scale_for(heaviest, bits);
    for (size_t row = 0; row < weights.size(); ++row) {
      terms_[row * lanes_] = trained[row];
      terms_[row * lanes_ + 1] = std::llround(weights[row] * weight_scale);
    }
    edges.push_back(
        edges_by([](int bin) { return std::floor(3.5 * (portable_exp(0.2625 * bin) - 1) + 0.5); }));

    std::vector<float> targets(weights.size());
    for (int mean = 0; mean < means; ++mean) {
      for (size_t row = 0; row < targets.size(); ++row) {
        const float label = weights[row] > 0 ? rows.labels[row] : 0;
        targets[row] = rows.schema.task == Task::multiclass
                           ? static_cast<float>(label == static_cast<float>(mean))
                       : rows.schema.task == Task::survival ? static_cast<float>(label > 0)
                       : is_exposed && weights[row] > 0     ? label / portable_exp(rows.offsets[row])
                                                            : label;
      }
      const WeightedMean all = weighted_mean(comm, targets, weights);
      const double scale = scale_for(heaviest * largest_distance(comm, targets, weights, all.mean), bits);
      for (size_t row = 0; row < targets.size(); ++row) {
        terms_[row * lanes_ + 2 + mean] = std::llround(weights[row] * (targets[row] - all.mean) * scale);
        targets[row] = static_cast<float>(std::abs(targets[row] - all.mean));
      }
      prior_weight_ = std::max(1.0, prior_rows * weight_scale * all.weight / static_cast<double>(count));
      priors_.push_back(all.mean);
      units_.push_back(weight_scale / scale);
      edges.push_back(mean_edges(all.mean, weighted_mean(comm, targets, weights).mean, rows.has_classes()));
    }
  }

  size_t lanes() const { return lanes_; }

  // Collective.
  void add(Comm& comm, const IndexedColumn& column, std::span<const int32_t> rows, int64_t sign,
           std::span<int64_t> sums) const {
    std::vector<int64_t> own(comm.size() > 1 ? sums.size() : 0);
    int64_t* const to = own.empty() ? sums.data() : own.data();
    const size_t lanes = lanes_;
    for (const int32_t row : rows) {
      for (size_t lane = 0; lane < lanes; ++lane)
        to[column.entries[row] * lanes + lane] += sign * terms_[row * lanes + lane];
    }
    if (own.empty()) return;
    comm.sum(std::span(own));
    std::ranges::transform(sums, own, sums.begin(), std::plus());
  }

  // Of an entry: the count for 0, and then the means.
  float value(const int64_t* sums, size_t index) const {
    if (index == 0) return static_cast<float>(sums[0]);
    return static_cast<float>(priors_[index - 1] + static_cast<double>(sums[1 + index]) * units_[index - 1] /
                                                       (static_cast<double>(sums[1]) + prior_weight_));
  }

  std::vector<Edges> edges;  // beside the values

 private:
  // Evenly in log odds for a class, and else most closely near the mean.
  static Edges mean_edges(double mean, double deviation, bool is_share) {
    return edges_by([&](int bin) {
      const double steps = bin + 0.5 - 0.5 * statistic_bins;
      if (is_share) return sigmoid(LogitLink::margin_of(mean) + 0.15 * steps);
      return mean + 0.02 * deviation * (portable_exp(0.19 * steps) - portable_exp(-0.19 * steps));
    });
  }

  size_t lanes_;
  std::vector<int64_t> terms_;  // [row][lane]
  std::vector<double> priors_;
  std::vector<double> units_;
  double prior_weight_ = 1;
};

struct ColumnWork {
  const Terms& terms;
  const LabelParts& parts;
  // If set, a row's count is of all these but itself. A count has no label in it, so it need not skip parts,
  // and is then on the scale that new rows meet.
  std::optional<std::span<const uint8_t>> counted;
};

// Collective. Writes the rows' `codes` as [value][row], and returns the values of a StatisticTable.
std::vector<float> code_column(Comm& comm, const ColumnWork& work, const IndexedColumn& column,
                               std::span<uint8_t> codes) {
  const auto& [terms, parts, counted] = work;
  const size_t width = terms.edges.size();
  std::vector<float> own;
  std::vector<uint32_t> bins;
  const auto code_rows = [&](std::span<const int32_t> rows, std::span<const int64_t> sums) {
    own.resize(rows.size());
    bins.resize(rows.size());
    for (size_t index = 0; index < width; ++index) {
      for (size_t at = 0; at < rows.size(); ++at) {
        const int32_t entry = column.entries[rows[at]];
        own[at] = index == 0 && work.counted
                      ? static_cast<float>(column.counts[entry] - (*work.counted)[rows[at]])
                      : work.terms.value(&sums[entry * work.terms.lanes()], index);
      }
      bin_values(work.terms.edges[index], own, bins);
      uint8_t* const to = codes.data() + index * column.entries.size();
      for (size_t at = 0; at < rows.size(); ++at) to[rows[at]] = static_cast<uint8_t>(bins[at]);
    }
  };

  std::vector<int64_t> total(column.counts.size() * terms.lanes());
  terms.add(comm, column, parts.fitted(), 1, total);
  code_rows(parts.others(), total);

  std::vector<int32_t> rows;
  std::vector<int64_t> seen;
  for (int part = 0; part < parts.parts(); ++part) {
    if (parts.spans() == 1) {
      seen = total;
      terms.add(comm, column, parts.rows(0, part), -1, seen);
    } else {
      seen.assign(total.size(), 0);
    }
    for (int span = 0; span < parts.spans(); ++span) {
      code_rows(parts.rows(span, part), seen);
      if (span + 1 == parts.spans()) break;
      rows.clear();
      for (int other = 0; other < parts.parts(); ++other) {
        if (other != part || parts.parts() == 1)
          std::ranges::copy(parts.rows(span, other), std::back_inserter(rows));
      }
      terms.add(comm, column, rows, 1, seen);
    }
  }

  std::vector<float> values(column.counts.size() * width);
  for (size_t entry = 0; entry < column.counts.size(); ++entry) {
    for (size_t index = 0; index < width; ++index)
      values[entry * width + index] = terms.value(&total[entry * terms.lanes()], index);
    if (counted) values[entry * width] = static_cast<float>(column.counts[entry]);
  }
  return values;
}

// `codes` are [added feature][row].
void fill_slab(const Slab& inputs, std::span<const uint8_t> codes, int threads, Slab& slab) {
  const int64_t rows = slab.rows = inputs.rows;
  slab.runs = inputs.runs;
  const int64_t first = inputs.feature_count();
  const int64_t width = slab.feature_count();
  if (!slab.sparse) {
    slab.codes.resize(rows * width);
    parallel_blocks(threads, rows, 256, [&](int64_t begin, int64_t end, int) {
      for (int64_t row = begin; row < end; ++row)
        std::copy_n(&inputs.codes[row * first], first, &slab.codes[row * width]);
      for (int64_t feature = first; feature < width; ++feature) {
        for (int64_t row = begin; row < end; ++row)
          slab.codes[row * width + feature] = codes[(feature - first) * rows + row];
      }
    });
    return;
  }
  const SlabView view = inputs.view();
  std::vector<uint32_t> slots;
  slab.row_starts = {0};
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t at = view.row_starts[row]; at < view.row_starts[row + 1]; ++at)
      slots.push_back(view.slot_at(at));
    for (int64_t feature = first; feature < width; ++feature) {
      if (const int code = codes[(feature - first) * rows + row]; code > 0)
        slots.push_back(slab.features[feature].offset + code - 1);
    }
    slab.row_starts.push_back(std::ssize(slots));
  }
  if (slab.view().has_short_slots()) {
    slab.short_slots.assign(slots.begin(), slots.end());
  } else {
    slab.long_slots = std::move(slots);
  }
}

void name_statistics(const StatisticColumns& columns, Schema& schema) {
  std::set<std::string> taken(schema.feature_names.begin(), schema.feature_names.end());
  const auto name_of = [&](int32_t of) { return schema.feature_names[schema.categories[of].feature]; };
  for (const CategoryPair pair : columns.pairs) {
    const std::string of = name_of(pair.first) + (pair.second < 0 ? "" : " & " + name_of(pair.second));
    for (int index = 0; index < columns.width; ++index) {
      std::string name = index == 0 ? fmt::format("count({})", of)
                         : schema.task == Task::multiclass
                             ? fmt::format("share_{}({})", schema.classes[index - 1], of)
                             : fmt::format("mean({})", of);
      while (!taken.insert(name).second) name += '_';
      schema.feature_names.push_back(std::move(name));
    }
  }
}

}  // namespace

StatisticRows::StatisticRows(Comm& comm, int threads, const StatisticInputs& inputs,
                             const StatisticColumns& columns, std::span<const uint8_t> trained,
                             uint64_t random_state)
    : slab(columns.layout_after(inputs.rows.slab)),
      upper_edges(inputs.rows.upper_edges),
      schema(inputs.rows.schema),
      rows{slab,
           upper_edges,
           schema,
           inputs.rows.labels,
           inputs.rows.weights,
           inputs.rows.offsets,
           inputs.rows.queries} {
  const DataSpec& data = inputs.job.data;
  const bool is_timed = data.time || inputs.job.fold_kind(schema.task) == FoldKind::time;
  const LabelParts parts(comm, inputs.data, trained, data.group.has_value(), is_timed, data.time.has_value(),
                         derive_key(random_state, Purpose::label_parts));
  const Terms terms(comm, inputs.rows, trained, columns.width - 1);
  const ColumnWork work{terms, parts, is_timed || data.group ? std::nullopt : std::optional(inputs.train)};

  CategoryStatistics statistics{columns.width, std::vector<StatisticTable>(columns.pairs.size())};
  const size_t column_size = columns.width * trained.size();
  std::vector<uint8_t> codes(columns.pairs.size() * column_size);
  parallel_for(comm.size() == 1 ? threads : 1, std::ssize(columns.pairs), [&](int64_t at, int) {
    const IndexedColumn& column = inputs.index[at];
    statistics.tables[at] = {
        columns.pairs[at], column.keys,
        code_column(comm, work, column, std::span(codes).subspan(at * column_size, column_size))};
  });
  fill_slab(inputs.rows.slab, codes, threads, slab);

  for (int64_t feature = 0; feature < columns.features(); ++feature) {
    const Edges& edges = terms.edges[feature % columns.width];
    upper_edges.emplace_back(edges.begin(), edges.end());
  }
  name_statistics(columns, schema);
  schema.statistics = std::make_shared<const CategoryStatistics>(std::move(statistics));
}

}  // namespace coppice
