// Synthetic data of any size. A row depends on the seed and its number alone, and the problem on neither.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "io/convert/rounds.h"

namespace coppice {

// The flags of the command.
struct Generation {
  int64_t rows = 0;
  std::filesystem::path output;  // on this rank
  std::optional<int64_t> features;
  std::optional<int64_t> part_rows;
  std::optional<std::string> format;
  std::optional<std::string> years;
  uint64_t seed = 0;
};

// Collective. They replace nothing, and their output appears whole or not at all. They return what they made,
// such as "9 Parquet files", and throw InputError or Stopped on all ranks.
std::string generate_dense(const Rounds& rounds, const Generation& generation);
std::string generate_fingerprints(const Rounds& rounds, const Generation& generation);
std::string generate_mortgages(const Rounds& rounds, const Generation& generation);

}  // namespace coppice
