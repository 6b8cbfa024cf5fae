// Streams a table through a model into CSV text, in the table's order and in bounded memory.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "comm/comm.h"
#include "data/table.h"
#include "model/model.h"

namespace coppice {

struct PredictionSink {
  std::function<void(std::string_view)> write;  // called on rank 0 alone
  std::function<void(int64_t rows_done)> progress;
};

// Throws InputError if the file would have two columns of one name.
void check_kept_columns(const Model& model, std::span<const std::string> kept);

// Collective. The table has the model's features, and `kept` names its exact columns. The ranks take blocks
// in turn, one for each of their threads. Throws InputError on all ranks if any cannot read its rows.
void predict_table(Comm& comm, int threads, const Model& model, const Table& table,
                   std::span<const std::string> kept, const PredictionSink& sink);

}  // namespace coppice
