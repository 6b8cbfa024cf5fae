// The error that means "the flags, job or data are wrong, or the job cannot fit".
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace coppice {

// Its message names the file and the line, key or column, the cause and the fix. Every rank throws it
// together: work that can fail on one rank alone runs inside Comm::agree.
class InputError : public std::runtime_error {
 public:
  template <class... Args>
  explicit InputError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

}  // namespace coppice
