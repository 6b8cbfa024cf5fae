// The models of one search or of several, applied as one: each label has its columns, and each row goes to
// the model of its data.for_each value.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/predictor.h"
#include "model/shap.h"
#include "report/prediction_columns.h"

namespace coppice {

class ModelSet {
 public:
  struct Options {
    TableFormat format = TableFormat::csv;
    bool shap = false;
    bool by_subset = false;  // if not, a model of some rows applies to all
  };

  // There is at least one model. Throws InputError if they are not of one job.
  ModelSet(std::vector<Model> models, Options options);

  const Schema& schema() const { return schema_; }  // of the first model; all have its features
  TableFormat format() const { return options_.format; }
  const std::vector<OutputColumn>& columns() const { return columns_; }

  // The column whose values choose the model.
  std::optional<std::string> subset_column() const;
  bool subsets_are_text() const;

  // Adds the columns of some rows, [row][feature], and returns how many rows lack a model. `subsets` are
  // their cells of subset_column(), if there is one. Several threads may call at once.
  int64_t predict(std::span<const float> rows, const Cells& subsets, std::vector<Cells>& columns) const;

 private:
  struct Member {
    Predictor predictor;
    std::optional<ShapExplainer> explainer;
    Link link;
    std::vector<int> class_positions;  // among the label's
    size_t subset = 0;
  };

  struct Label {
    PredictionColumns predicted;
    size_t shap_columns = 0;
    std::vector<Member> members;
  };

  void add_label(std::span<const Model* const> models, const std::string& prefix);
  std::vector<std::vector<int64_t>> rows_by_subset(int64_t rows, const Cells& subsets) const;
  void explain(const Member& member, std::span<const float> values, std::span<const int64_t> rows,
               std::span<Cells> columns) const;

  Options options_;
  std::vector<Model> models_;  // kept only for the explainers
  Schema schema_;
  std::unordered_map<std::string, size_t> subset_of_value_;
  std::vector<Label> labels_;
  std::vector<OutputColumn> columns_;
};

}  // namespace coppice
