// What is wrong in a line of text, found by code that knows neither the file's name nor, always, its start.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "base/error.h"

namespace coppice {

struct LineFault : std::runtime_error {
  LineFault(std::int64_t at, const std::string& cause) : std::runtime_error(cause), line(at) {}

  std::int64_t line;
};

inline InputError error_in_line(const std::string& file, std::int64_t line, std::string_view cause) {
  return InputError("{}, line {}: {}", file, line, cause);
}

// Runs `work`, and turns its LineFault into an InputError.
template <class Work>
auto naming_file(const std::string& file, const Work& work) {
  try {
    return work();
  } catch (const LineFault& fault) {
    throw error_in_line(file, fault.line, fault.what());
  }
}

}  // namespace coppice
