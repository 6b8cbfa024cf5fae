// Reads and checks the labels, weights and other roles of a table's rows.
#pragma once

#include <optional>
#include <vector>

#include "dataset/classes.h"
#include "dataset/job_tables.h"
#include "dataset/labels.h"
#include "dataset/row_columns.h"
#include "dataset/starting_model.h"

namespace coppice {

// How cells become RowColumns, for all inputs.
struct RoleCoding {
  std::vector<LabelCoding> labels;
  std::vector<Subset> subsets;
  std::vector<CellKind> kept_kinds;
  std::vector<ObjectiveId> objectives;  // whose ranges the labels must keep to
  const Model* start = nullptr;         // model.init_from
  size_t numbered_features = 0;         // for category statistics: all categorical features, or none

  size_t searches_per_label() const { return std::max<size_t>(subsets.size(), 1); }
};

// Counted where rows are read, which happens once however many teams hold them.
struct RoleTotals {
  explicit RoleTotals(const RoleCoding& coding);
  void include(const RoleTotals& other);
  void sum_over_ranks(Comm& comm);  // collective

  std::vector<int64_t> labelled;    // by label
  std::vector<int64_t> weighed;     // by label: the labelled rows of positive weight
  std::vector<int64_t> unlabelled;  // by search
  std::vector<TargetRounding> roundings;
  int64_t in_no_subset = 0;
  uint64_t hash = 0;  // of the roles
};

// Serves one thread. Its arguments outlive it.
class RoleReader {
 public:
  RoleReader(const JobTable& input, const RoleCoding& coding);

  RowColumns read(RowRange rows, ReadBuffers& buffers);  // throws InputError on this rank
  const RoleTotals& totals() const { return totals_; }

 private:
  std::vector<int32_t> subsets_of(const Cells& cells);
  // Returns which rows have a label in some search.
  std::vector<uint8_t> count(const RowColumns& columns, size_t rows);
  void count_weighed(const RowColumns& columns);

  const JobTable& input_;
  const RoleCoding& coding_;
  std::vector<ValueNumbers> classes_;
  std::optional<ValueNumbers> subsets_;
  RoleTotals totals_;
  std::optional<Predictor> start_;
};

}  // namespace coppice
