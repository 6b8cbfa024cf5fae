#include "dataset/bin_tables.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/serialize.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "bins/origins.h"
#include "dataset/first_pass.h"
#include "dataset/routes.h"
#include "dataset/second_pass.h"
#include "dataset/slab_builder.h"
#include "io/source/catalog.h"
#include "io/source/memory_limit.h"
#include "table/table_pass.h"

namespace coppice {
namespace {

// A kind that holds a kept column of every input.
CellKind kept_kind(const JobTables& tables, size_t index) {
  CellKind kind = tables.front().table.kind(tables.front().roles.kept[index]);
  for (const JobTable& input : tables) {
    if (input.roles.kept.empty()) continue;
    kind = common_kind(kind, input.table.kind(input.roles.kept[index])).value_or(CellKind::text);
  }
  return kind;
}

RoleCoding choose_coding(const Reading& reading, const JobTables& tables, const Findings& findings,
                         const BinRequest& request) {
  const Roles& roles = tables.front().roles;
  RoleCoding coding{.objectives = request.hint.objectives, .start = request.start};
  if (request.hint.statistics != StatisticsLevel::none)
    coding.numbered_features = tables.front().table.categories().size();
  for (size_t label = 0; label < roles.labels.size(); ++label) {
    coding.labels.push_back(describe_label(roles.names[roles.labels[label]], findings.labels[label],
                                           reading.data, request.hint, reading.log));
    request.check_task(coding.labels.back().schema.task);
    if (request.start != nullptr)
      check_same_outputs(*request.start, coding.labels.back().schema, request.hint);
  }
  if (roles.for_each) coding.subsets = describe_subsets(roles.names[*roles.for_each], findings.subsets);
  for (size_t index = 0; index < roles.kept.size(); ++index)
    coding.kept_kinds.push_back(kept_kind(tables, index));
  return coding;
}

void check_totals(const Reading& reading, std::string_view key, const RoleCoding& coding,
                  const RoleTotals& totals) {
  const DataSpec& data = reading.data;
  if (totals.in_no_subset > 0) {
    reading.log.warn(fmt::format("no search uses {} of {}, where {} is missing{}",
                                 count_text(totals.in_no_subset, "row"), key,
                                 in_quotes(data.for_each.value()),
                                 key == "data.train" ? "" : " or has a value that data.train lacks"));
  }
  for (size_t label = 0; label < coding.labels.size(); ++label) {
    const std::string name = in_quotes(coding.labels[label].schema.label_name);
    if (totals.labelled[label] == 0) {
      throw InputError("the label {} is missing in every row of {}{}; {}", name, key,
                       data.for_each ? " that a search uses" : "",
                       key == "data.test" ? unlabelled_test_advice : "give rows with labels");
    }
    if (data.weight && totals.weighed[label] == 0) {
      throw InputError(
          "the weight {} is 0 in every row of {} that has a label {}; give some a positive weight",
          in_quotes(*data.weight), key, name);
    }
  }
}

// Targets are float32, which must keep a thousand steps of their range apart.
void check_targets_fit(const RoleCoding& coding, const std::vector<RoleTotals>& totals) {
  for (size_t label = 0; label < coding.labels.size(); ++label) {
    TargetRounding rounding;
    for (const RoleTotals& of_table : totals) rounding.include(of_table.roundings[label]);
    const double range = rounding.high - rounding.low;
    if (range <= 0 || rounding.error * 1000 <= range) continue;
    throw InputError(
        "the label {} lies so far from zero that float32 would move it by up to {:.3g} in a range of {:.3g}; "
        "subtract {} from it, and add that to the predictions",
        in_quotes(coding.labels[label].schema.label_name), rounding.error, range,
        number_text(std::floor(rounding.low)));
  }
}

// Collective. Returns whether any feature got one.
bool give_origins(const Reading& reading, JobTables& tables, const BinPlan& plan) {
  const Table& train = tables.front().table;
  const std::vector<FeatureScale> scales =
      scales_with_origins(reading, train, plan.suspects, plan.upper_edges);
  if (scales == train.inputs().scales) return false;
  for (JobTable& input : tables) input.table.set_scales(scales);
  return true;
}

// A kept column's times, if every input has the same.
Measure kept_measure(const JobTables& tables, size_t index) {
  Measure measure = tables.front().table.measure(tables.front().roles.kept[index]);
  for (const JobTable& input : tables) {
    if (!input.roles.kept.empty())
      measure = common_measure(measure, input.table.measure(input.roles.kept[index]));
  }
  return measure;
}

RankReading reading_of(const Table& table, int rank) {
  RankReading reading;
  for (const RowRange rows : rows_read_by(table.read_runs(), rank)) {
    reading.rows += rows.size();
    for (std::string& name : table.file_names(rows)) {
      if (reading.files.empty() || reading.files.back() != name) reading.files.push_back(std::move(name));
    }
  }
  return reading;
}

std::string digest_of(const Table& train, uint64_t features_hash, const std::vector<RoleTotals>& totals) {
  ByteWriter writer;
  writer.put(features_hash);
  writer.put(train.feature_names().size());
  for (const RoleTotals& of_table : totals) writer.put(of_table.hash);
  for (const Categories& categories : train.categories()) {
    writer.put(categories.feature, categories.values);
  }
  const Bytes bytes = writer.take();
  return fmt::format("{:016x}", XXH3_64bits(bytes.data(), bytes.size()));
}

void take_columns(const DataSpec& data, RoleCoding coding, HeldColumns held, Dataset& dataset) {
  RowColumns& columns = held.columns;
  dataset.roles = std::move(columns.roles);
  dataset.kept = std::move(columns.kept);
  dataset.start_margins = std::move(columns.start_margins);
  dataset.value_numbers = std::move(columns.value_numbers);
  SearchColumns& searches = dataset.searches;
  searches = {.labels = std::move(columns.labels),
              .weights = std::exchange(column_of<Role::weight>(dataset.roles), {}),
              .labels_are_listed = !data.label_list.empty(),
              .subsets = std::move(coding.subsets),
              .subset_of_row = std::move(columns.subsets),
              .unlabelled_rows = std::move(held.totals.front().unlabelled)};
  for (LabelCoding& label : coding.labels) searches.schemas.push_back(std::move(label.schema));
  dataset.prepare_search(0);
  if (!data.has_many_searches()) searches = {};
}

}  // namespace

Dataset bin_tables(const Reading& reading, JobTables& tables, const BinRequest& request) {
  Stopwatch stopwatch;
  const Table& train = tables.front().table;
  const int max_bins = value_bins_for(request.options.max_bin);
  const Routing routing = route_tables(tables, reading.comm.size(), request.options.team_ranks);
  RoleCoding coding;
  if (request.labels_first)
    coding = choose_coding(reading, tables, survey_labels(reading, tables.front()), request);
  Findings findings = survey_tables(reading, tables, max_bins, !request.labels_first);
  if (!request.labels_first) coding = choose_coding(reading, tables, findings, request);
  Dataset dataset{.catalog = train.catalog(),
                  .reading = reading_of(train, reading.comm.rank()),
                  .read_seconds = stopwatch.lap()};
  const auto plan_from_survey = [&] {
    return plan_bins(reading.comm, std::move(findings.survey), train.rows(), train.categories(), max_bins,
                     reading.threads);
  };
  BinPlan plan = plan_from_survey();
  if (request.start == nullptr && give_origins(reading, tables, plan)) {
    findings = survey_tables(reading, tables, max_bins, false);
    plan = plan_from_survey();
  }
  return_freed_memory();
  dataset.schema = {.feature_names = train.feature_names(),
                    .numbered_columns = train.numbered_columns(),
                    .categories = train.categories(),
                    .inputs = train.inputs()};
  dataset.schema.inputs.is_sparse = findings.is_sparse;
  dataset.schema.inputs.gapped = std::move(findings.gapped);
  dataset.is_read_anew = train.is_read_anew();
  for (size_t index = 0; index < coding.kept_kinds.size(); ++index)
    dataset.kept_measures.push_back(kept_measure(tables, index));
  dataset.slab = lay_out_slab(plan, findings.has_missing, request.options.form);
  HeldColumns held = bin_and_deal_rows(reading, tables, plan, coding, routing, dataset);
  for (size_t index = 0; index < tables.size(); ++index) {
    check_totals(reading, tables[index].key(), coding, held.totals[index]);
  }
  check_targets_fit(coding, held.totals);

  dataset.upper_edges = std::move(plan.upper_edges);
  dataset.rare_value_bins = plan.rare_value_bins;
  dataset.content_digest =
      digest_of(train, request.features_hash().value_or(findings.features_hash), held.totals);
  agree_on_memory_too(reading.comm,
                      [&] { take_columns(reading.data, std::move(coding), std::move(held), dataset); });
  return_freed_memory();
  dataset.bin_seconds = stopwatch.lap();
  return dataset;
}

}  // namespace coppice
