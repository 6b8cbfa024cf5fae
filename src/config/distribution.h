// A range of a random search, such as {log_uniform: [0.001, 1]}.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "config/field.h"

namespace coppice {

struct Distribution {
  enum class Kind : std::uint8_t { uniform, log_uniform, whole };
  Kind kind = Kind::uniform;
  Field field;                // as the job has it
  std::array<Field, 2> ends;  // both are included

  // The value at this share, in [0, 1), of the way. It has six digits, so that a user can type it.
  Field at(double share) const;
};

// None if the field is no range. Throws InputError if it is a wrong one.
std::optional<Distribution> read_distribution(const Field& field);

}  // namespace coppice
