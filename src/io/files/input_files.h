// From the paths in a job to the files that they stand for on this rank's disk.
#pragma once

#include <string>
#include <vector>

#include "io/source/variables.h"

namespace coppice {

struct InputFile {
  std::string name;  // as in FoundFile
  std::string path;
  std::string group;  // of file.h5:/group; empty for the root
};

// Expands ${NAME}, globs and folders. The files are in natural order, and there may be none. Throws
// InputError.
std::vector<InputFile> list_files(const std::string& entry);

// For an entry that stands for no file: what is wrong, and the fix.
std::string why_no_files(const std::string& entry, int ranks);

}  // namespace coppice
