#include "fitted_model.h"

#include "base/error.h"
#include "comm/placement.h"
#include "io/xgboost/xgboost_features.h"
#include "model/shap.h"
#include "model/statistic_features.h"
#include "predict/model_inputs.h"
#include "table/offsets.h"
#include "table/table_pass.h"

namespace coppice {

void FittedModel::for_each_tile(const Call& call, const TileUse& use) const {
  Comm alone = Comm::alone();
  Log unheard;
  const int threads = call.threads == 1 ? 1 : find_placement(alone, call.threads, unheard).threads;
  const DataSpec data{.train = {"X"}};
  const Reading reading{.comm = alone,
                        .data = data,
                        .log = call.log,
                        .threads = use.is_threaded ? 1 : threads,
                        .is_for_prediction = true,
                        .stop = call.stop};
  const Input input = in_memory({{"X", call.rows}})(reading, InputRole::train);
  TableRequest request = request_for(model_.schema);
  const std::optional<OffsetColumn> column = use.takes_offsets ? model_.schema.offset : std::nullopt;
  if (column) request.exact = {column->name};
  const Table table = open_table(reading, input, request);
  if (std::cmp_not_equal(table.rows(), use.rows)) throw std::logic_error("the result has the wrong size");

  const auto take_step = [&](RowRange rows, ReadBuffers& buffers, int /*lane*/) {
    std::vector<float> offsets;
    if (column) offsets = offsets_in(table, rows, table.read_cells(0, rows, buffers), *column, {});
    const auto take = [&](const Tile& tile) {
      if (reading.stop_cause() != StopCause::none) return;
      const std::vector<float> widened =
          model_.schema.statistics
              ? features_from_numbered(model_.schema,
                                       {tile.values, tile.rows.size() * table.feature_names().size()})
              : std::vector<float>();
      use.take(widened.empty() ? tile : Tile{tile.rows, widened.data()},
               std::span(offsets).subspan(column ? tile.rows.begin - rows.begin : 0), threads);
    };
    table.stream_features(rows, buffers, take, model_.schema.statistics ? TileForm::numbered : use.form);
  };
  run_pass(reading, table, {.rows = {{0, table.rows()}}, .take_step = take_step});
  table.report_unseen(alone, "X", call.log);
}

// [output][row]
std::vector<float> FittedModel::margins_of(const Tile& tile, std::span<const float> offsets) const {
  std::call_once(is_packed_, [&] { predictor_.emplace(model_); });
  const auto rows = static_cast<size_t>(tile.rows.size());
  std::vector<float> margins =
      tile.is_sparse() ? predictor_->margins({{tile.row_starts, rows + 1}, tile.features, tile.values}, 1)
                       : predictor_->margins({tile.values, rows * model_.schema.feature_names.size()}, 1);
  for (size_t at = 0; at < margins.size() && !offsets.empty(); ++at) margins[at] += offsets[at % rows];
  return margins;
}

void FittedModel::predict(const Call& call, std::span<double> to) const {
  const Link link = model_.link();
  const auto take = [&](const Tile& tile, std::span<const float> offsets, int) {
    const std::vector<float> own = margins_of(tile, offsets);
    for (int64_t row = 0; row < tile.rows.size(); ++row)
      link.apply(&own[row], tile.rows.size(), &to[(tile.rows.begin + row) * link.columns()]);
  };
  for_each_tile(call, {.rows = to.size() / link.columns(), .take = take});
}

void FittedModel::margins(const Call& call, std::span<float> to) const {
  const int outputs = model_.link().outputs();
  const auto take = [&](const Tile& tile, std::span<const float> offsets, int) {
    const std::vector<float> own = margins_of(tile, offsets);
    const int64_t rows = tile.rows.size();
    for (int64_t at = 0; at < std::ssize(own); ++at)
      to[(tile.rows.begin + at % rows) * outputs + at / rows] = own[at];
  };
  for_each_tile(call, {.rows = to.size() / outputs, .take = take});
}

void FittedModel::explain(const Call& call, std::span<float> to) const {
  constexpr int64_t rows_per_thread = 64;  // between looks at the stop token
  const ShapExplainer explainer(model_);
  const int64_t features = std::ssize(model_.schema.feature_names);
  const int64_t outputs = model_.link().outputs();
  const int64_t width = outputs * (features + 1);
  const auto take = [&](const Tile& tile, std::span<const float> offsets, int threads) {
    const std::span values = to.subspan(tile.rows.begin * width);
    for (int64_t row = 0; row < tile.rows.size(); row += rows_per_thread * threads) {
      if (call.stop != nullptr && call.stop->cause() != StopCause::none) return;
      const int64_t rows = std::min(rows_per_thread * threads, tile.rows.size() - row);
      std::ranges::copy(explainer.values(std::span(tile.values + row * features, rows * features), threads),
                        &values[row * width]);
    }
    for (int64_t at = 0; at < tile.rows.size() * outputs && !offsets.empty(); ++at)
      values[at * (features + 1) + features] += offsets[at / outputs];
  };
  for_each_tile(call,
                {.form = TileForm::dense, .rows = to.size() / width, .is_threaded = true, .take = take});
}

void FittedModel::encode(const Call& call, std::span<float> to) const {
  const std::vector<XgboostFeature> features = xgboost_features(model_);
  const size_t width = features.size();
  const auto take = [&](const Tile& tile, std::span<const float>, int) {
    for (size_t at = 0; at < tile.rows.size() * width; ++at)
      to[tile.rows.begin * width + at] = features[at % width].encode(tile.values[at]);
  };
  for_each_tile(call,
                {.form = TileForm::dense, .rows = to.size() / width, .takes_offsets = false, .take = take});
}

}  // namespace coppice
