// Parameters of XGBoost, scikit-learn and cuML that coppice lacks, so that a pasted set of them works.
#pragma once

#include <optional>
#include <span>

#include "base/task.h"
#include "config/field.h"

namespace coppice {

struct ForeignParameter {
  std::string_view name;
  std::optional<ModelType> model;  // none: both
  Names harmless;                  // the values, besides null, that change no result; none: all values
  std::string_view instead;        // the job's key that does its work, if there is one
};

std::span<const ForeignParameter> foreign_parameters();

// Null if the name is not one of this model's.
const ForeignParameter* find_foreign_parameter(std::string_view name, ModelType model);

// Throws InputError if the value would change the result.
void check_harmless(const ForeignParameter& parameter, const Field& field);

}  // namespace coppice
