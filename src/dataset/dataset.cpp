#include "dataset/dataset.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/stopwatch.h"
#include "dataset/bin_tables.h"
#include "dataset/first_pass.h"
#include "dataset/table_estimate.h"
#include "io/source/text_record.h"

namespace coppice {
namespace {

// Collective. Which categories are pooled depends on max_bin, and the digest may not. So where a low one
// pools some, the features are hashed with the codes of the highest.
std::optional<uint64_t> hash_unpooled(const Reading& reading, const JobInputs& inputs, const Job& job,
                                      const Table& train) {
  const auto is_pooled_early = [](const Categories& categories) {
    return categories.code_count < std::min<int64_t>(std::ssize(categories.values), max_codes - 1);
  };
  if (std::ranges::none_of(train.categories(), is_pooled_early)) return std::nullopt;
  Log silent;
  const Reading again{reading.comm,    reading.data,     silent, reading.threads, reading.memory_bytes,
                      reading.scratch, reading.progress, {},     false,           reading.stop};
  JobTables tables = open_job_tables(again, inputs, job, max_codes);
  for (JobTable& input : tables) input.table.set_scales(train.inputs().scales);
  return hash_features(again, tables);
}

}  // namespace

std::vector<std::string> Dataset::search_names() const {
  if (searches.schemas.empty()) return {""};
  std::vector<std::string> names;
  for (const Schema& label : searches.schemas) {
    if (searches.subsets.empty()) names.push_back(label.label_name);
    for (const Subset& subset : searches.subsets) {
      names.push_back(searches.labels_are_listed ? fmt::format("{}-{}", label.label_name, subset.value)
                                                 : subset.value);
    }
  }
  return names;
}

void Dataset::prepare_search(size_t search) {
  if (searches.schemas.empty()) return;
  const size_t per_label = std::max<size_t>(searches.subsets.size(), 1);
  const auto subset = static_cast<int32_t>(search % per_label);
  Schema chosen = searches.schemas.at(search / per_label);
  chosen.feature_names = std::move(schema.feature_names);
  chosen.numbered_columns = schema.numbered_columns;
  chosen.categories = std::move(schema.categories);
  chosen.inputs = std::move(schema.inputs);
  if (!searches.subsets.empty()) chosen.subset = searches.subsets[subset];
  schema = std::move(chosen);
  unlabelled_rows = searches.unlabelled_rows[search];

  labels = searches.labels[search / per_label];
  for (size_t row = 0; row < searches.subset_of_row.size(); ++row) {
    if (searches.subset_of_row[row] != subset) labels[row] = std::numeric_limits<float>::quiet_NaN();
  }
  weights = searches.weights;
  for (size_t row = 0; row < weights.size(); ++row) {
    if (std::isnan(labels[row])) weights[row] = 0;
  }
}

JobInputs find_inputs(const Reading& reading, const TableSource& source) {
  JobInputs inputs{source(reading, InputRole::train)};
  const Reading later = after_training(reading, inputs.train.text.value_or(TextRecord()));
  if (!reading.data.validation.empty()) inputs.validation = source(later, InputRole::validation);
  if (!reading.data.test.empty()) inputs.test = source(later, InputRole::test);
  for (const std::optional<Input>* held_out : {&inputs.validation, &inputs.test}) {
    if (held_out->has_value()) refuse_shared_files(inputs.train.names, (*held_out)->names, (*held_out)->key);
  }
  return inputs;
}

Dataset load_dataset(const Reading& reading, const JobInputs& inputs, const Job& job,
                     const BinOptions& options) {
  const Stopwatch stopwatch;
  JobTables tables = open_job_tables(reading, inputs, job, options.max_bin);
  BinRequest request{job.task_hint, options, [&](Task task) { check_job_fits_task(job, task); }};
  request.labels_first = std::ranges::all_of(inputs.train.files, [](const FoundFile& file) {
    return file.format != FileFormat::csv && file.format != FileFormat::libsvm;
  });
  request.start = job.start.get();
  if (options.admit) {
    request.options.team_ranks = options.admit(estimate_table(reading, tables, job, options.max_bin));
  }
  request.features_hash = [&] { return hash_unpooled(reading, inputs, job, tables.front().table); };
  Dataset dataset = bin_tables(reading, tables, request);
  dataset.read_seconds = stopwatch.seconds() - dataset.bin_seconds;
  return dataset;
}

}  // namespace coppice
