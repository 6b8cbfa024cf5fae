#include "fitted_model.h"

#include "base/error.h"
#include "comm/placement.h"
#include "io/xgboost/xgboost_features.h"
#include "model/shap.h"
#include "predict/model_inputs.h"
#include "table/table_pass.h"

namespace coppice {

void FittedModel::for_each_tile(const Call& call, TileForm form, size_t rows_wanted, bool is_threaded,
                                const std::function<void(const Tile&, int)>& take) const {
  Comm alone = Comm::alone();
  Log unheard;
  const int threads = call.threads == 1 ? 1 : find_placement(alone, call.threads, unheard).threads;
  const DataSpec data{.train = {"X"}};
  const Reading reading{.comm = alone,
                        .data = data,
                        .log = call.log,
                        .threads = is_threaded ? 1 : threads,
                        .is_for_prediction = true,
                        .stop = call.stop};
  const Input input = in_memory({{"X", call.rows}})(reading, InputRole::train);
  const Table table = open_table(reading, input, request_for(model_.schema));
  if (std::cmp_not_equal(table.rows(), rows_wanted)) throw std::logic_error("the result has the wrong size");

  const auto take_step = [&](RowRange rows, ReadBuffers& buffers, int /*lane*/) {
    table.stream_features(
        rows, buffers,
        [&](const Tile& tile) {
          if (reading.stop_cause() == StopCause::none) take(tile, threads);
        },
        form);
  };
  run_pass(reading, table, {.rows = {{0, table.rows()}}, .take_step = take_step});
  table.report_unseen(alone, "X", call.log);
}

// [output][row]
std::vector<float> FittedModel::margins_of(const Tile& tile) const {
  std::call_once(is_packed_, [&] { predictor_.emplace(model_); });
  const auto rows = static_cast<size_t>(tile.rows.size());
  if (tile.is_sparse())
    return predictor_->margins({{tile.row_starts, rows + 1}, tile.features, tile.values}, 1);
  return predictor_->margins({tile.values, rows * model_.schema.feature_names.size()}, 1);
}

void FittedModel::predict(const Call& call, std::span<double> to) const {
  const Link link = model_.link();
  for_each_tile(call, TileForm::as_stored, to.size() / link.columns(), false, [&](const Tile& tile, int) {
    const std::vector<float> own = margins_of(tile);
    for (int64_t row = 0; row < tile.rows.size(); ++row)
      link.apply(&own[row], tile.rows.size(), &to[(tile.rows.begin + row) * link.columns()]);
  });
}

void FittedModel::margins(const Call& call, std::span<float> to) const {
  const int outputs = model_.link().outputs();
  for_each_tile(call, TileForm::as_stored, to.size() / outputs, false, [&](const Tile& tile, int) {
    const std::vector<float> own = margins_of(tile);
    const int64_t rows = tile.rows.size();
    for (int64_t at = 0; at < std::ssize(own); ++at)
      to[(tile.rows.begin + at % rows) * outputs + at / rows] = own[at];
  });
}

void FittedModel::explain(const Call& call, std::span<float> to) const {
  constexpr int64_t rows_per_thread = 64;  // between looks at the stop token
  const ShapExplainer explainer(model_);
  const int64_t features = std::ssize(model_.schema.feature_names);
  const int64_t width = model_.link().outputs() * (features + 1);
  for_each_tile(call, TileForm::dense, to.size() / width, true, [&](const Tile& tile, int threads) {
    for (int64_t row = 0; row < tile.rows.size(); row += rows_per_thread * threads) {
      if (call.stop != nullptr && call.stop->cause() != StopCause::none) return;
      const int64_t rows = std::min(rows_per_thread * threads, tile.rows.size() - row);
      std::ranges::copy(explainer.values(std::span(tile.values + row * features, rows * features), threads),
                        &to[(tile.rows.begin + row) * width]);
    }
  });
}

void FittedModel::encode(const Call& call, std::span<float> to) const {
  const std::vector<XgboostFeature> features = xgboost_features(model_);
  const size_t width = features.size();
  for_each_tile(call, TileForm::dense, to.size() / width, false, [&](const Tile& tile, int) {
    for (size_t at = 0; at < tile.rows.size() * width; ++at)
      to[tile.rows.begin * width + at] = features[at % width].encode(tile.values[at]);
  });
}

}  // namespace coppice
