#include "data/bin_tables.h"

#include <algorithm>
#include <cmath>
#include <new>

#include "base/error.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "comm/bytes.h"
#include "data/labels.h"
#include "data/slab_builder.h"
#include "source/catalog.h"
#include "source/data_limits.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace coppice {
namespace {

// glibc keeps small freed blocks, which would then count beside the slab.
void return_freed_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

// Collective.
void agree_on_memory_too(Comm& comm, const std::function<void()>& work) {
  comm.agree([&] {
    try {
      work();
    } catch (const std::bad_alloc&) {
      throw InputError(
          "rank {} has too little memory for its share of the rows; use more nodes, or fewer rows "
          "or features",
          comm.rank());
    }
  });
}

// Collective. The shares of train, validation and test, as far as there are such tables.
std::vector<Share> share_out(Comm& comm, const Tables& tables) {
  std::vector<Share> shares;
  int64_t local_rows = 0;
  const auto add = [&](const Table& table) {
    shares.push_back({&table, share_of(table, comm.rank(), comm.size()), local_rows});
    local_rows += shares.back().rows.size();
  };
  add(tables.train);
  if (tables.validation) add(*tables.validation);
  if (tables.test) add(*tables.test);
  if (const int64_t most = comm.max(local_rows); most > max_rows_per_rank) {
    throw InputError("a rank would hold {} rows, past the limit of 2^31 on one rank; use more ranks", most);
  }
  return shares;
}

void describe_parts(Dataset& dataset, const Tables& tables, std::span<const Share> shares) {
  int32_t end = 0;
  const auto next_part = [&](bool exists) {
    Part part{end, end};
    if (!exists) return part;
    const Share& share = shares.front();
    shares = shares.subspan(1);
    const auto rows = static_cast<int32_t>(share.rows.size());
    part.local_end = end += rows;
    part.global_rows = share.table->rows();
    if (rows > 0) part.runs.push_back({share.rows.begin, part.local_begin, rows});
    return part;
  };
  dataset.train = next_part(true);
  dataset.validation = next_part(tables.validation.has_value());
  dataset.test = next_part(tables.test.has_value());
}

// Collective.
void check_part_counts(Comm& comm, const Dataset& dataset, const Part& part, std::string_view key,
                       const DataSpec& data) {
  if (part.global_rows == 0) return;
  const auto anywhere = [&](const std::vector<float>& values, const auto& holds) {
    return comm.max(std::any_of(values.begin() + part.local_begin, values.begin() + part.local_end, holds)
                        ? 1
                        : 0) > 0;
  };
  if (!anywhere(dataset.labels, [](float label) { return !std::isnan(label); })) {
    throw InputError("the label {} is missing in every row of {}; give rows with labels",
                     in_quotes(data.label), key);
  }
  if (data.weight && !anywhere(dataset.weights, [](float weight) { return weight > 0; })) {
    throw InputError("the weight {} is 0 in every labelled row of {}; give some rows a positive weight",
                     in_quotes(*data.weight), key);
  }
}

// Collective.
void warn_of_rounded_targets(Comm& comm, TargetRounding rounding, const std::string& label, Log& log) {
  for (const TargetRounding& theirs : all_gather_joined(comm, std::vector{rounding}))
    rounding.include(theirs);
  const double range = rounding.high - rounding.low;
  if (range <= 0 || rounding.error * 1000 <= range) return;
  log.warn(
      fmt::format("targets are float32, which moves those of {} by up to {:.3g} in a range of {:.3g}; "
                  "subtract an offset from them",
                  in_quotes(label), rounding.error, range));
}

// Collective.
void read_labels_and_weights(Comm& comm, Dataset& dataset, std::span<const Share> shares,
                             const DataSpec& data, Log& log) {
  TargetRounding rounding;
  agree_on_memory_too(comm, [&] {
    dataset.labels.resize(dataset.test.local_end);
    if (data.weight) dataset.weights.resize(dataset.labels.size());
  });
  for (const Share& share : shares) {
    agree_on_memory_too(comm, [&] {
      rounding.include(
          read_labels(share, dataset.schema, shares.front().table->kind(label_column), dataset.labels));
      if (data.weight) read_weights(share, *data.weight, dataset.labels, dataset.weights);
    });
  }
  check_part_counts(comm, dataset, dataset.train, "data.train", data);
  check_part_counts(comm, dataset, dataset.validation, "data.validation", data);
  check_part_counts(comm, dataset, dataset.test, "data.test", data);
  warn_of_rounded_targets(comm, rounding, data.label, log);
}

void warn_of_rounded_integers(const Table& table, const BinPlan& plan, Log& log) {
  constexpr float last_consecutive_integer = 0x1p24F;
  std::vector<std::string> names;
  for (size_t feature = 0; feature < plan.profiles.size(); ++feature) {
    if (plan.profiles[feature].largest_magnitude >= last_consecutive_integer &&
        table.holds_integers(feature)) {
      names.push_back(table.feature_names()[feature]);
    }
  }
  if (names.empty()) return;
  log.warn(
      fmt::format("features are float32, which merges neighbouring integers past 2^24, as in {}; subtract an "
                  "offset if they must stay apart",
                  some_names(names)));
}

}  // namespace

Schema schema_of(Comm& comm, const Tables& tables, const DataSpec& data, const TaskHint& hint, Log& log) {
  const Share train = share_out(comm, tables).front();
  Schema schema = describe_labels(find_distinct_labels(comm, train, data), data, hint, log);
  schema.feature_names = tables.train.feature_names();
  schema.numbered_columns = tables.train.numbered_columns();
  return schema;
}

Dataset bin_tables(Comm& comm, const Tables& tables, Schema schema, const DataSpec& data,
                   const BinOptions& options, Log& log) {
  Stopwatch stopwatch;
  const int max_bins = std::clamp(options.max_bin, 1, max_codes - 1);
  const std::vector<Share> shares = share_out(comm, tables);
  Dataset dataset{.schema = std::move(schema)};
  describe_parts(dataset, tables, shares);
  read_labels_and_weights(comm, dataset, shares, data, log);

  Survey survey;
  std::vector<int64_t> has_missing(dataset.schema.feature_names.size());
  agree_on_memory_too(comm, [&] {
    survey = survey_rows(shares.front(), max_bins, options.threads, has_missing);
    for (const Share& share : std::span(shares).subspan(1)) find_missing(share, options.threads, has_missing);
  });
  comm.max(std::span(has_missing));
  dataset.read_seconds = stopwatch.lap();

  BinPlan plan = plan_bins(comm, std::move(survey), tables.train.rows(), max_bins, options.threads);
  return_freed_memory();
  dataset.slab = lay_out_slab(plan, has_missing, options.form);
  agree_on_memory_too(comm, [&] {
    if (comm.is_root()) warn_of_rounded_integers(tables.train, plan, log);
    fill_slab(dataset.slab, plan, shares, options.threads);
  });
  return_freed_memory();
  dataset.upper_edges = std::move(plan.upper_edges);
  dataset.bin_seconds = stopwatch.lap();
  return dataset;
}

}  // namespace coppice
