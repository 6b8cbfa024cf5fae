#include "dataset/table_estimate.h"

#include <algorithm>

#include "comm/node_limits.h"
#include "dataset/first_pass.h"
#include "dataset/second_pass.h"
#include "dataset/slab_builder.h"
#include "dataset/table_sample.h"
#include "io/source/memory_limit.h"

namespace coppice {
namespace {

Schema guess_schema(const JobTable& train, Findings& findings, const Job& job) {
  Schema schema;
  for (size_t label = 0; label < findings.labels.size(); ++label) {
    Schema guess = guess_label(train.roles.names[train.roles.labels[label]],
                               std::move(findings.labels[label]), job.task_hint);
    if (label == 0 || guess.classes.size() > schema.classes.size()) schema = std::move(guess);
  }
  schema.feature_names = train.table.feature_names();
  schema.numbered_columns = train.table.numbered_columns();
  schema.categories = train.table.categories();
  schema.inputs = train.table.inputs();
  schema.missing = job.data.missing;
  return schema;
}

int64_t fixed_bytes_of(const Schema& schema, const Slab& layout) {
  constexpr int64_t per_feature = 160;  // its name, bins and list of edges, and their entries in indexes
  return layout.feature_count() * per_feature + layout.slots() * int64_t{sizeof(float)} +
         dictionary_bytes(schema.categories);
}

int64_t reader_bytes_of(const Table& table, bool is_sparse) {
  const int64_t features = std::ssize(table.feature_names());
  const int64_t as_floats = table.rows() * features * int64_t{sizeof(float)};
  // Readers of pieces keep a batch of each column, and the pages or text that it comes from.
  constexpr int64_t mib = 1 << 20;
  const int64_t batches = is_sparse ? 0 : std::min(32 * mib, features * mib / 2);
  return std::min(as_floats / 8, table.comes_in_pieces(0) ? batches + 16 * mib : 8 * mib);
}

}  // namespace

int64_t dictionary_bytes(std::span<const Categories> categories) {
  int64_t bytes = 0;
  for (const Categories& one : categories) {
    for (const std::string& value : one.values) bytes += dictionary_bytes(value);
  }
  return bytes;
}

int TableEstimate::reading_threads(int threads, int ranks) const {
  const int64_t rows = divide_up<int64_t>(std::max({train_rows, validation_rows, test_rows}), ranks);
  return static_cast<int>(std::min<int64_t>(threads, divide_up(rows, block_rows)));
}

int64_t TableEstimate::survey_bytes(int threads, int ranks) const {
  constexpr int64_t per_feature = 160;  // its lists, and the smallest table of counts
  constexpr int64_t per_value = 48;     // in a table that is at most a quarter full
  const int64_t sampled = std::min(train_rows, edge_sample_rows(layout.feature_count())) / ranks;
  // Lists have room to spare, and ranks hold both what they send and what they get.
  const double copies = ranks == 1 ? 1.3 : 3;
  const auto sample =
      static_cast<int64_t>(copies * nonzeros_per_row * sizeof(float) * static_cast<double>(sampled));
  return sample + open_bytes +
         reading_threads(threads, ranks) *
             (reader_bytes + layout.feature_count() * per_feature + layout.slots() * per_value);
}

int64_t TableEstimate::binning_bytes(int threads, int ranks) const {
  threads = reading_threads(threads, ranks);
  const auto all = static_cast<int64_t>((slab_bytes_per_row + other_bytes_per_row) *
                                        static_cast<double>(train_rows + validation_rows + test_rows));
  const int64_t steps = threads * max_step_bytes * (layout.sparse ? 3 : 1);
  return open_bytes + threads * reader_bytes + std::min(all, steps + max_round_bytes) +
         layout.feature_count() * int64_t{sizeof(EdgeTable::Group)};
}

TableEstimate estimate_table(const Reading& reading, const JobInputs& inputs, const Job& job, int max_bin) {
  JobTables tables = open_job_tables(reading, inputs, job, max_bin);
  TableEstimate estimate = estimate_table(reading, tables, job, max_bin);
  estimate.train = std::make_shared<const Table>(std::move(tables.front().table));
  return estimate;
}

TableEstimate estimate_table(const Reading& reading, const JobTables& tables, const Job& job, int max_bin) {
  const JobTable& train = tables.front();
  const int max_bins = value_bins_for(max_bin);
  Findings findings = survey_sample(reading, train, sample_rows(train.table, reading.comm.rank()), max_bins);
  const int64_t sampled_rows = reading.comm.sum(findings.survey.sampled_rows);
  BinPlan plan = plan_bins(reading.comm, std::move(findings.survey), sampled_rows, train.table.categories(),
                           max_bins, reading.threads);
  for (std::vector<float>& edges : plan.upper_edges) {  // a rare bit looks constant in a sample
    if (edges.size() == 1 && max_bins > 1 && sampled_rows < train.table.rows()) edges.push_back(edges.back());
  }

  TableEstimate estimate{
      .schema = guess_schema(train, findings, job),
      .layout = lay_out_slab(plan, findings.has_missing, SlabForm::smaller),
      .train_rows = train.table.rows(),
      .reader_bytes = reader_bytes_of(train.table, findings.is_sparse),
      .block_rows = divide_up(train.table.rows(), std::ssize(train.table.blocks({0, train.table.rows()}))),
      .open_bytes = std::ssize(tables) * dictionary_bytes(train.table.categories()),
      .kept_text_bytes = train.kept_text_bytes};
  for (const JobTable& input : tables) {
    if (input.role == InputRole::validation) estimate.validation_rows = input.table.rows();
    if (input.role == InputRole::test) estimate.test_rows = input.table.rows();
  }
  estimate.searches =
      std::ssize(findings.labels) * std::max<int64_t>(std::ssize(findings.subsets.spellings), 1);
  estimate.slab_bytes_per_row = slab_bytes_per_row(estimate.layout, plan);
  const size_t chosen_copies = job.data.has_many_searches() ? (job.data.weight ? 2 : 1) : 0;
  estimate.other_bytes_per_row =
      role_bytes_per_row(train) + static_cast<double>(chosen_copies * sizeof(float));
  estimate.fixed_bytes = fixed_bytes_of(estimate.schema, estimate.layout);
  for (const FeatureProfile& profile : plan.profiles) estimate.nonzeros_per_row += profile.share_nonzero;
  for (const Categories& categories : train.table.categories()) {
    for (const std::string& value : categories.values) estimate.counting_bytes += counting_bytes(value);
  }
  estimate.peak_bytes = reading.comm.max(peak_resident_bytes());
  return estimate;
}

}  // namespace coppice
