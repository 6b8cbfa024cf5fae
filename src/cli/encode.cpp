// coppice encode.
#include "cli/commands.h"
#include "cli/new_rows.h"
#include "io/xgboost/xgboost_features.h"
#include "model/statistic_features.h"

namespace coppice {
namespace {

class Encoder final : public RowTransform {
 public:
  Encoder(const Model& model, TableFormat format)
      : format_(format), features_(xgboost_features(model)), schema_(model.schema) {
    for (const XgboostFeature& feature : features_) columns_.push_back({feature.name, CellKind::float32});
    if (schema_.offset) columns_.push_back({"base_margin", CellKind::float32});
  }

  TableFormat format() const override { return format_; }
  const std::vector<OutputColumn>& columns() const override { return columns_; }
  std::optional<OffsetColumn> offset_column() const override { return schema_.offset; }
  TileForm tile_form() const override { return TileForm::numbered; }

  int64_t apply(const Tile& tile, const Cells& /*subsets*/, std::span<const float> offsets,
                std::vector<Cells>& columns) const override {
    const std::vector<float> rows =
        features_from_numbered(schema_, {tile.values, tile.rows.size() * schema_.input_names().size()});
    for (size_t feature = 0; feature < features_.size(); ++feature) {
      Cells& cells = columns.emplace_back(Cells{.kind = CellKind::float32});
      for (size_t at = feature; at < rows.size(); at += features_.size())
        cells.reals.push_back(features_[feature].encode(rows[at]));
    }
    if (schema_.offset)
      columns.push_back({.kind = CellKind::float32, .reals = {offsets.begin(), offsets.end()}});
    return 0;
  }

 private:
  TableFormat format_;
  std::vector<XgboostFeature> features_;
  Schema schema_;
  std::vector<OutputColumn> columns_;
};

}  // namespace

void execute(Comm& comm, const EncodeCommand& command, const Stopwatch& since_start) {
  const auto make_encoder = [](const GivenModels& given, TableFormat format) {
    return std::make_unique<Encoder>(given.models.front(), format);
  };
  transform_new_rows(comm, command, {"encode", "Encode", "row", make_encoder, true}, since_start);
}

}  // namespace coppice
