// ${NAME} in paths.
#pragma once

#include <string>

namespace coppice {

// The path with each ${NAME} replaced from this rank's environment. Throws InputError.
std::string expand_variables(const std::string& entry);

// `path` is one that the expanded `entry` matches. Returns it with the variables put back.
std::string restore_variables(const std::string& entry, const std::string& path);

}  // namespace coppice
