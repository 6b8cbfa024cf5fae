// model.h5, whose layout is in docs/model.md. Every later version reads every earlier format.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "model/model.h"

namespace coppice {

inline constexpr int model_format_version = 3;

// The file appears whole or not at all. Returns the model's digest, which it records.
std::string write_model(const std::filesystem::path& path, const Model& model, int threads);

// Reading takes two steps, so that one rank can do the first for all. Both throw InputError.
std::string read_model_bytes(const std::filesystem::path& path);
Model parse_model(std::string_view bytes, const std::filesystem::path& path_for_messages, int threads);

}  // namespace coppice
