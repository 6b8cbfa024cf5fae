// The model that a command is given, or those of a folder of several searches.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/log.h"
#include "comm/comm.h"
#include "config/job.h"
#include "model/model.h"

namespace coppice {

struct GivenModels {
  std::vector<Model> models;  // at least one
  DataSpec trained_on;        // as the job of the first model has it
  bool are_searches = false;
  std::vector<std::filesystem::path> files;  // all that were read, on rank 0
};

// Collective. Only rank 0 needs the files. Throws InputError on all ranks.
// If `one_for` names a command, a folder of several searches is refused.
GivenModels load_models(Comm& comm, const std::string& given, std::string_view one_for, int threads,
                        Log& log);

}  // namespace coppice
