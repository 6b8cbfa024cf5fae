// coppice predict.
#include "cli/commands.h"
#include "cli/new_rows.h"
#include "predict/model_set.h"

namespace coppice {

void execute(Comm& comm, const PredictCommand& command, const Stopwatch& since_start) {
  const auto make_models = [&](GivenModels given, TableFormat format) {
    return std::make_unique<ModelSet>(std::move(given.models),
                                      ModelSet::Options{format, command.shap, given.are_searches});
  };
  transform_new_rows(comm, command, {"predict", "Predict", "prediction", make_models}, since_start);
}

}  // namespace coppice
