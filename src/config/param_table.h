// The one table of model parameters. Parsing, messages, job.yaml and the reference all come from it.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>

#include "config/field.h"
#include "config/params.h"

namespace coppice {

// Puts a value that has been read and checked into a candidate.
using Setter = std::function<void(Params&)>;

struct ParameterType {
  std::string accepts;
  std::function<Setter(const Field&)> read;
  std::string shape;  // as JSON Schema
  std::function<void(ByteWriter&, const Params&)> save;
  std::function<void(ByteReader&, Params&)> load;
  bool null_is_a_value = false;  // otherwise null means the default
};

struct ParameterDefault {
  std::string_view value;    // YAML
  std::string_view meaning;  // for the reference, where the value does not speak for itself
  std::array<std::string_view, task_names.size()>
      by_task;  // what it comes to, where that depends on the task
};

struct Parameter {
  std::string_view name;
  std::optional<ModelType> model;  // none: both
  ParameterType type;
  ParameterDefault fallback;
  std::string_view help;
  Names aliases;

  bool belongs_to(ModelType other) const { return !model || model == other; }
};

std::span<const Parameter> parameters();

// By its name or an alias; null if the model has no such parameter.
const Parameter* find_parameter(std::string_view name, ModelType model);

Params default_params(ModelType model);  // of a job whose seed is 0
Setter default_setter(const Parameter& parameter, std::uint64_t seed);

}  // namespace coppice
