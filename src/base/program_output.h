// Asks another program a short question.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace coppice {

// The standard output of `words`, whose first is looked up in PATH. No shell reads them. None if the program
// is missing, fails, or is not done in time.
std::optional<std::string> program_output(std::vector<std::string> words, double timeout_seconds);

}  // namespace coppice
