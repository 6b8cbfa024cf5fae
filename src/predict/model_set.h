// The models of one search or of several, applied as one: each label has its columns, and each row goes to
// the model of its data.for_each value.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/spelling.h"
#include "model/predictor.h"
#include "model/shap.h"
#include "predict/prediction_columns.h"
#include "predict/row_transform.h"

namespace coppice {

class ModelSet final : public RowTransform {
 public:
  struct Options {
    TableFormat format = TableFormat::csv;
    bool shap = false;
    bool by_subset = false;  // if not, a model of some rows applies to all
  };

  // There is at least one model. Throws InputError if they are not of one job.
  ModelSet(std::vector<Model> models, Options options);

  TableFormat format() const override { return options_.format; }
  const std::vector<OutputColumn>& columns() const override { return columns_; }
  std::optional<std::string> subset_column() const override;
  bool subsets_are_text() const override;
  std::optional<OffsetColumn> offset_column() const override { return schema_.offset; }
  TileForm tile_form() const override { return form_; }
  int64_t apply(const Tile& rows, const Cells& subsets, std::span<const float> offsets,
                std::vector<Cells>& columns) const override;

 private:
  struct Member {
    Predictor predictor;
    std::optional<ShapExplainer> explainer;
    Link link;
    std::vector<int> class_positions;  // among the label's
    size_t subset = 0;
    std::shared_ptr<const Schema> schema;  // if the tiles are numbered
  };

  struct Label {
    PredictionColumns predicted;
    size_t shap_columns = 0;
    std::vector<Member> members;
  };

  void add_label(std::span<const Model* const> models, const std::string& prefix);
  std::vector<std::vector<int64_t>> rows_by_subset(int64_t rows, const Cells& subsets) const;
  void explain(const Member& member, std::span<const float> values, std::span<const int64_t> rows,
               std::span<const float> offsets, std::span<Cells> columns) const;

  Options options_;
  TileForm form_;
  std::vector<Model> models_;  // kept only for the explainers
  Schema schema_;
  std::unordered_map<std::string, size_t> subset_of_value_;
  std::vector<std::string> subset_values_;
  std::optional<Spellings> subset_spellings_;  // of those
  std::vector<Label> labels_;
  std::vector<OutputColumn> columns_;
};

}  // namespace coppice
