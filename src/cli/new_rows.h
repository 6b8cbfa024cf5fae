// Reads new rows as a model's training rows were read, and writes what a command makes of them.
#pragma once

#include <functional>
#include <memory>

#include "base/stopwatch.h"
#include "cli/command_line.h"
#include "cli/predict_models.h"
#include "predict/row_transform.h"

namespace coppice {

struct NewRowsWork {
  std::string_view command;  // predict
  std::string_view stage;    // Predict
  std::string_view noun;     // prediction
  std::function<std::unique_ptr<RowTransform>(GivenModels, TableFormat)> make_transform;
  bool takes_one_model = false;
};

// Collective. Throws InputError on all ranks.
void transform_new_rows(Comm& comm, const NewRowsFlags& flags, const NewRowsWork& work,
                        const Stopwatch& since_start);

}  // namespace coppice
