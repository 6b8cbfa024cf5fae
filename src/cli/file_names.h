// What the commands tell from a file's name.
#pragma once

#include <filesystem>
#include <string>

#include "base/text.h"

namespace coppice {

inline std::string extension_of(const std::string& path) {
  return lower_case(std::filesystem::path(path).extension().string());
}

inline bool is_job_file(const std::string& path) {
  return extension_of(path) == ".yaml" || extension_of(path) == ".yml";
}

}  // namespace coppice
