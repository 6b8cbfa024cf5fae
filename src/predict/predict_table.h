// Streams a table through models to rank 0, in the table's order and in bounded memory.
#pragma once

#include <functional>

#include "comm/comm.h"
#include "predict/row_transform.h"
#include "table/table.h"

namespace coppice {

struct PredictionSink {
  std::function<void(const RowBatch&)> write;  // called on rank 0 alone
  std::function<void(int64_t rows_done)> progress;
};

struct PredictSettings {
  int threads = 1;
  size_t kept_columns = 0;            // the table's first exact columns, which go before the models' own
  size_t subset_column = 0;           // the exact column that chooses the model, if one does
  int64_t slice_bytes = 4 << 20;      // that a thread works on at a time
  int64_t waiting_bytes = 128 << 20;  // of results that a rank may hold until those before them are written
  size_t offset_column = 0;           // the exact column of the offsets, if the model has any
};

// Collective. The table has the models' features. Returns how many rows lack a model. Throws InputError on
// all ranks if any cannot read its rows.
int64_t predict_table(Comm& comm, const RowTransform& models, const Table& table,
                      const PredictSettings& settings, const PredictionSink& sink);

}  // namespace coppice
