// A model, and all that applies it to tables in memory. Any number of threads may use one at once.
#pragma once

#include <memory>
#include <mutex>

#include "io/memory/memory_table.h"
#include "model/predictor.h"
#include "table/table.h"

namespace coppice {

class FittedModel {
 public:
  explicit FittedModel(Model model) : model_(std::move(model)) {}

  const Model& model() const { return model_; }

  struct Call {
    const MemoryTable& rows;
    std::optional<int> threads;  // none: all cores
    const StopToken* stop;
    Log& log;
  };

  // They fill `to`, row after row. They throw InputError or Stopped.
  void predict(const Call& call, std::span<double> to) const;  // the value, or each class's probability
  void margins(const Call& call, std::span<float> to) const;
  void explain(const Call& call, std::span<float> to) const;  // as ShapExplainer::values
  void encode(const Call& call, std::span<float> to) const;   // the numbers that the export takes

 private:
  struct TileUse {
    TileForm form = TileForm::as_stored;
    size_t rows = 0;
    bool takes_offsets = true;
    bool is_threaded = false;  // it uses the threads itself; else several call it at once
    std::function<void(const Tile&, std::span<const float> offsets, int threads)> take;
  };
  void for_each_tile(const Call& call, const TileUse& use) const;
  std::vector<float> margins_of(const Tile& tile, std::span<const float> offsets) const;

  Model model_;
  mutable std::once_flag is_packed_;
  mutable std::optional<Predictor> predictor_;
};

}  // namespace coppice
