// What the user asked for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace coppice {

struct RunCommand {
  std::string job;
  std::vector<std::string> overrides;  // KEY=VALUE; those of --output, --device and --threads come last
  bool fresh = false;
  bool has_file = true;  // else the overrides are the whole job, and `job` only names it
  bool quiet = false;
};

struct PlanCommand {
  std::string job;
  std::vector<std::string> overrides;
  std::optional<int> ranks;
  bool json = false;
  bool quiet = false;
};

// Of the commands that read new rows for a model.
struct NewRowsFlags {
  std::string model;
  std::vector<std::string> inputs;  // data, or one job file
  std::string output;
  std::vector<std::string> keep;
  bool after_sql = false;
  std::vector<std::string> overrides;
  std::optional<int> threads;
  bool quiet = false;
};

struct PredictCommand : NewRowsFlags {
  bool shap = false;
};

struct EncodeCommand : NewRowsFlags {};

struct ConvertCommand {
  std::vector<std::string> inputs;  // data, or one job file
  std::string output;
  std::vector<std::string> overrides;
  std::optional<int> threads;
  bool quiet = false;
};

struct ExportCommand {
  std::string model;
  std::string output;
  bool for_treelite = false;
  bool is_uncalibrated = false;
  bool quiet = false;
};

struct GenerateCommand {
  std::string shape;  // dense, fingerprints or mortgage
  std::int64_t rows = 0;
  std::string output;
  std::optional<std::int64_t> features;
  std::optional<std::int64_t> part_rows;
  std::optional<std::string> format;
  std::optional<std::string> years;
  std::uint64_t seed = 0;
  std::optional<int> threads;
  bool quiet = false;
};

struct DoctorCommand {
  std::string device = "auto";
  std::optional<int> threads;
  bool quiet = false;
};

// Help, or the version.
struct PrintCommand {
  std::string text;
};

using Command = std::variant<RunCommand, PlanCommand, PredictCommand, EncodeCommand, ConvertCommand,
                             ExportCommand, GenerateCommand, DoctorCommand, PrintCommand>;

// `words` follow the program's name. Throws InputError.
Command parse_command_line(const std::vector<std::string>& words);

}  // namespace coppice
