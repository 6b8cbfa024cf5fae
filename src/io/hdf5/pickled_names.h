// The one kind of pickle that pandas' table layout cannot be read without: a list of column names.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace coppice {

// `pickle` starts with a list in protocol 0, of texts and integers. None if it is anything else. Nothing in
// it is ever run.
std::optional<std::vector<std::string>> pickled_names(std::string_view pickle);

}  // namespace coppice
