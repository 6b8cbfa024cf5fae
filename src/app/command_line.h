// What the user asked for.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace coppice {

struct RunCommand {
  std::string job;
  std::vector<std::string> overrides;  // KEY=VALUE; those of --output, --device and --threads come last
  bool quiet = false;
};

struct PredictCommand {
  std::string model;
  std::vector<std::string> inputs;  // data, or one job file
  std::string output;
  std::vector<std::string> keep;
  std::vector<std::string> overrides;
  std::optional<int> threads;
  bool quiet = false;
};

// Help, or the version.
struct PrintCommand {
  std::string text;
};

using Command = std::variant<RunCommand, PredictCommand, PrintCommand>;

// `words` follow the program's name. Throws InputError.
Command parse_command_line(const std::vector<std::string>& words);

}  // namespace coppice
