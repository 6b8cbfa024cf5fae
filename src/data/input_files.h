// From the paths in a job to the files that they stand for.
#pragma once

#include <string>
#include <vector>

#include "base/log.h"
#include "comm/comm.h"
#include "source/variables.h"

namespace coppice {

struct InputFile {
  std::string path;
  std::string group;  // of file.h5:/group; empty for the root

  std::string name() const { return group.empty() ? path : path + ":" + group; }
};

// Expands ${NAME}, globs and folders on this rank's disk. Entries keep their order, the files of one entry
// are in natural order, and a file that comes up twice is listed once. Throws InputError.
std::vector<InputFile> list_files(const std::vector<std::string>& entries, Log& log);

// Collective. The same, and every rank must find the same files.
std::vector<InputFile> list_files(Comm& comm, const std::vector<std::string>& entries, Log& log);

}  // namespace coppice
