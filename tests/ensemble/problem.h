// A table with labels, and the real trainer run on it under any schedule.
#pragma once

#include <string>

#include "ensemble/fits.h"
#include "tests/support/code_table.h"

namespace coppice::fixtures {

inline constexpr ModelType boosting = ModelType::boosting;
inline constexpr ModelType forest = ModelType::forest;

// A code's value is the code.
struct Problem {
  // Labels follow a few of the features, with noise. Every fifth row is held out.
  Problem(const TableShape& shape, Task task, bool weighted = false);

  // Gives a few rows targets, if there are no classes, and weights, if there are any, of many magnitudes.
  void add_outliers();

  TrainingRows rows(const Slab& slab, std::span<const float> slab_labels,
                    std::span<const float> slab_weights) const {
    return {slab, upper_edges, schema, slab_labels,
            weights.empty() ? std::nullopt : std::optional(slab_weights)};
  }

  CodeTable table;
  Schema schema;
  std::vector<std::vector<float>> upper_edges;
  std::vector<float> labels;
  std::vector<float> weights;
  std::vector<uint8_t> trained;
};

// From a job's `params`, such as "{max_depth: 3}".
Params params_of(ModelType type, const std::string& yaml);

struct Schedule {
  bool sparse = false;
  bool columns = true;
  int threads = 1;
  bool trees_per_thread = false;  // forests on one rank
  int trees = 1;
  int64_t pool_bytes = 1 << 24;
  std::optional<int64_t> hand_over_rows;
  int64_t tree_bytes = 1 << 30;
  int64_t model_bytes = 0;
  bool divides_features = true;  // on several ranks, however small the histograms are
  int steps_in_flight = 1;
};

// Collective. Fits of `candidates` that have not begun. A forest is one fit, with them as its variants. All
// keep their trees and save their rounds, and the first starts from `saved`.
class Training {
 public:
  Training(Comm& comm, const Problem& problem, ModelType type, const std::vector<Params>& candidates,
           const Schedule& schedule, std::span<const std::byte> saved = {});

  Slab slab;

 private:
  std::unique_ptr<Device> device_;
  std::vector<float> labels_;
  std::vector<float> weights_;
  std::vector<uint8_t> trained_;
  TrainingRows rows_;
  std::optional<Workspace> workspace_;

 public:
  std::unique_ptr<Fits> fits;
};

struct Trained {
  Model model;
  std::vector<std::vector<float>> margins;  // of each variant: [output][local row]
  Slab slab;
};

// Collective. One result for each fit of a `Training`, grown to its end.
std::vector<Trained> train(Comm& comm, const Problem& problem, ModelType type,
                           const std::vector<Params>& candidates, const Schedule& schedule = {});

// Every number in the trees, so that a failure shows where they part.
std::string describe(const Model& model);

// The margins that the model gives the slab's rows, by the plain walk.
std::vector<float> margins_by_walking(const Model& model, const Slab& slab);

}  // namespace coppice::fixtures
