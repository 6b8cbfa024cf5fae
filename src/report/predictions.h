// The columns that every file of predictions has, and test_predictions.csv.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "comm/comm.h"
#include "search/outcome.h"
#include "search/predicted_rows.h"

namespace coppice {

// `prediction`, then `proba_<class>` for each class.
class PredictionColumns {
 public:
  explicit PredictionColumns(const Model& model);

  const std::string& header() const { return header_; }
  int64_t typical_line_bytes() const;

  // From one row's margins, which lie `stride` apart. Neither adds a comma or a line break at either end.
  void append_prediction(std::string& line, const float* margins, int64_t stride) const;
  void append_label(std::string& line, float label) const;

 private:
  Link link_;
  std::vector<std::string> class_cells_;
  std::string header_;
};

// Collective. Only rank 0 uses `path`.
void write_test_predictions(Comm& comm, int threads, const std::filesystem::path& path, const Model& model,
                            const TestRows& rows);

// Collective. test_predictions or, if the rows have folds, oof_predictions. Only rank 0 uses `path`.
void write_predictions(Comm& comm, int threads, const std::filesystem::path& path, TableFormat format,
                       const Schema& schema, std::span<const std::string> kept_names,
                       const PredictedRows& rows, bool with_folds);

}  // namespace coppice
