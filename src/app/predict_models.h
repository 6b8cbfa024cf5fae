// The model that predict is given, or those of a folder of several searches.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/log.h"
#include "comm/comm.h"
#include "model/model.h"

namespace coppice {

struct GivenModels {
  std::vector<Model> models;  // at least one
  bool are_searches = false;
  std::vector<std::filesystem::path> files;  // all that were read, on rank 0
};

// Collective. Only rank 0 needs the files. Throws InputError on all ranks.
GivenModels load_models(Comm& comm, const std::string& given, int threads, Log& log);

}  // namespace coppice
