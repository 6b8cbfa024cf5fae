#include "dataset/first_pass.h"

#include <fmt/core.h>

#include <numeric>
#include <set>

#include "bins/tile_loops.h"
#include "comm/bytes.h"
#include "comm/merge.h"
#include "dataset/labels.h"
#include "dataset/routes.h"
#include "dataset/second_pass.h"
#include "io/source/data_limits.h"
#include "table/table_pass.h"

namespace coppice {
namespace {

// Collects the distinct values of one column, until they are more than a limit.
class ValueCollector {
 public:
  ValueCollector(const JobTable& input, size_t column, const ValueNumbers::Speller& speller, size_t limit,
                 int lanes)
      : input_(input), column_(column), limit_(limit), lanes_(lanes, ValueNumbers(speller)) {}

  // Returns the cells that it read, if it still needs any.
  std::optional<ColumnCells> add(RowRange rows, ReadBuffers& buffers, int lane) {
    ValueNumbers& numbers = lanes_[lane];
    if (numbers.spellings().size() > limit_) return std::nullopt;
    ColumnCells column{input_.table, input_.roles.names[column_], rows,
                       input_.table.read_cells(column_, rows, buffers)};
    for (int64_t row = 0; row < rows.size() && numbers.spellings().size() <= limit_; ++row) {
      numbers.number_of(column.cells, row);
    }
    return column;
  }

  // Collective.
  DistinctValues gather(Comm& comm) const {
    std::set<std::string> all;
    for (const ValueNumbers& numbers : lanes_) {
      if (all.size() <= limit_) all.insert(numbers.spellings().begin(), numbers.spellings().end());
    }
    const auto packed = [&] { return pack(all); };
    const auto merge = [&](const Bytes& part) {
      for (std::string& spelling : unpack<std::vector<std::string>>(part)) {
        if (all.size() <= limit_) all.insert(std::move(spelling));
      }
    };
    const Bytes merged = merge_over_ranks(comm, packed, merge);
    all.clear();
    merge(merged);
    return {input_.table.kind(column_), {all.begin(), all.end()}};
  }

 private:
  const JobTable& input_;
  size_t column_;
  size_t limit_;
  std::vector<ValueNumbers> lanes_;
};

// What is noted of the rows of every input.
class FeatureNotes {
 public:
  FeatureNotes(const Table& train, int lanes) : factors_(train.feature_names().size()), lanes_(lanes) {
    for (size_t feature = 0; feature < factors_.size(); ++feature) {
      factors_[feature] = static_cast<uint32_t>(derive_key(0, feature)) | 1U;
    }
  }

  void add(const Tile& tile, InputRole input, int index) {
    Lane& lane = lanes_[index];
    lane.missing.resize(factors_.size());
    flag_missing(tile, lane.missing);
    lane.is_sparse = lane.is_sparse || (input == InputRole::train && tile.is_sparse());
    lane.hash += hash_rows(tile, factors_, mix64(static_cast<uint64_t>(input) + 1));
  }

  // Collective.
  void gather(Comm& comm, Findings& findings) const {
    findings.has_missing.assign(factors_.size(), 0);
    uint64_t hash = 0;
    for (const Lane& lane : lanes_) {
      hash += lane.hash;
      for (size_t feature = 0; feature < lane.missing.size(); ++feature) {
        if (lane.missing[feature] != 0) findings.has_missing[feature] = 1;
      }
    }
    comm.max(std::span(findings.has_missing));
    findings.features_hash = sum_hashes(comm, hash);
    findings.is_sparse = comm.max(int64_t{std::ranges::any_of(lanes_, &Lane::is_sparse)}) != 0;
  }

 private:
  struct alignas(64) Lane {
    std::vector<uint32_t> missing;
    uint64_t hash = 0;
    bool is_sparse = false;
  };

  std::vector<uint32_t> factors_;
  std::vector<Lane> lanes_;
};

// A text file gives the cells of all exact columns at once, so long kept text needs short steps.
TablePass pass_over(const JobTable& input, std::vector<RowRange> rows, std::string stage) {
  const auto step_rows = static_cast<int64_t>(max_step_bytes / (input.kept_text_bytes + 1));
  return {.rows = std::move(rows),
          .stage = std::move(stage),
          .step_rows = std::clamp<int64_t>(step_rows, 1, TablePass::max_step_rows)};
}

TablePass pass_over(const Reading& reading, const JobTable& input) {
  return pass_over(input, rows_read_by(input.table.read_runs(), reading.comm.rank()),
                   fmt::format("reading {}", input.key()));
}

// Collective.
void note_features(const Reading& reading, const JobTable& input, FeatureNotes& notes) {
  TablePass pass = pass_over(reading, input);
  pass.take_step = [&](RowRange step, ReadBuffers& buffers, int lane) {
    const auto note = [&](const Tile& tile) { notes.add(tile, input.role, lane); };
    input.table.stream_features(step, buffers, note, TileForm::as_stored);
  };
  run_pass(reading, input.table, pass);
  input.table.report_unseen(reading.comm, input.key(), reading.log);
}

// The distinct values of the labels, and of data.for_each.
class LabelNotes {
 public:
  LabelNotes(const Reading& reading, const JobTable& train) : missing_(reading.data.missing_labels()) {
    for (const size_t column : train.roles.labels) {
      const bool as_booleans = train.table.kind(column) == CellKind::boolean;
      labels_.emplace_back(train, column, class_speller(missing_, as_booleans), max_class_count,
                           reading.threads);
    }
    if (const auto column = train.roles.for_each) {
      subsets_.emplace(train, *column, &Cells::spell, max_subset_count, reading.threads);
    }
  }

  void add(RowRange rows, ReadBuffers& buffers, int lane) {
    for (ValueCollector& label : labels_) {
      if (const auto column = label.add(rows, buffers, lane)) check_labels_finite(*column, missing_);
    }
    if (subsets_) subsets_->add(rows, buffers, lane);
  }

  // Collective.
  void gather(Comm& comm, Findings& findings) const {
    for (const ValueCollector& label : labels_) findings.labels.push_back(label.gather(comm));
    if (subsets_) findings.subsets = subsets_->gather(comm);
  }

 private:
  std::vector<double> missing_;
  std::vector<ValueCollector> labels_;
  std::optional<ValueCollector> subsets_;
};

// Collective.
Findings survey_train(const Reading& reading, const JobTable& train, TablePass pass, SurveyTaker& taker,
                      FeatureNotes& notes, bool with_labels) {
  LabelNotes labels(reading, train);
  pass.take_step = [&](RowRange step, ReadBuffers& buffers, int lane) {
    const auto survey = [&](const Tile& tile) {
      notes.add(tile, train.role, lane);
      taker.add(tile, lane);
    };
    train.table.stream_features(step, buffers, survey, TileForm::as_stored);
    if (with_labels) labels.add(step, buffers, lane);
  };
  run_pass(reading, train.table, pass);

  Findings findings{taker.finish()};
  if (with_labels) labels.gather(reading.comm, findings);
  return findings;
}

}  // namespace

Findings survey_labels(const Reading& reading, const JobTable& train) {
  LabelNotes labels(reading, train);
  TablePass pass{rows_read_by(train.table.read_runs(), reading.comm.rank()), "reading labels"};
  pass.take_step = [&](RowRange step, ReadBuffers& buffers, int lane) { labels.add(step, buffers, lane); };
  run_pass(reading, train.table, pass);
  Findings findings;
  labels.gather(reading.comm, findings);
  return findings;
}

Findings survey_tables(const Reading& reading, const JobTables& tables, int max_bins, bool with_labels) {
  const JobTable& train = tables.front();
  FeatureNotes notes(train.table, reading.threads);
  SurveyTaker taker(std::ssize(train.table.feature_names()), train.table.rows(), max_bins, reading.threads);
  Findings findings = survey_train(reading, train, pass_over(reading, train), taker, notes, with_labels);
  notes.gather(reading.comm, findings);
  for (int32_t feature = 0; findings.is_sparse && feature < std::ssize(findings.has_missing); ++feature) {
    if (findings.has_missing[feature] != 0) findings.gapped.push_back(feature);
  }
  if (tables.size() == 1) return findings;
  for (const JobTable& input : std::span(tables).subspan(1)) note_features(reading, input, notes);
  notes.gather(reading.comm, findings);
  return findings;
}

Findings survey_sample(const Reading& reading, const JobTable& train, std::vector<RowRange> rows,
                       int max_bins) {
  FeatureNotes notes(train.table, reading.threads);
  SurveyTaker taker(std::ssize(train.table.feature_names()), 0, max_bins, reading.threads);
  Findings findings = survey_train(reading, train, pass_over(train, std::move(rows), ""), taker, notes, true);
  notes.gather(reading.comm, findings);
  return findings;
}

uint64_t hash_features(const Reading& reading, const JobTables& tables) {
  FeatureNotes notes(tables.front().table, reading.threads);
  for (const JobTable& input : tables) note_features(reading, input, notes);
  Findings findings;
  notes.gather(reading.comm, findings);
  return findings.features_hash;
}

uint64_t sum_hashes(Comm& comm, uint64_t mine) {
  const std::vector<uint64_t> all = all_gather_joined(comm, std::vector{mine});
  return std::accumulate(all.begin(), all.end(), uint64_t{0});
}

}  // namespace coppice
