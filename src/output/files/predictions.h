// test_predictions and oof_predictions.
#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "base/schema.h"
#include "comm/comm.h"
#include "config/job.h"
#include "fit/results.h"

namespace coppice {

// For before training. Throws InputError if this program cannot write the format, or if data.keep would give
// a file two columns of one name.
void check_predictions(TableFormat format, const Schema& schema, std::span<const std::string> kept_names,
                       bool with_folds);

// Collective. test_predictions or, if the rows have folds, oof_predictions. Only rank 0 uses `path`.
void write_predictions(Comm& comm, int threads, const std::filesystem::path& path, TableFormat format,
                       const Schema& schema, std::span<const std::string> kept_names,
                       const PredictedRows& rows, bool with_folds);

}  // namespace coppice
