// The one table of a job's keys. Parsing, messages, job.yaml and the reference all come from it.
#pragma once

#include <functional>
#include <span>

#include "config/field.h"
#include "config/job.h"

namespace coppice {

// The two keys that make the Grid have no functions.
struct KeyBinding {
  std::string accepts;
  std::function<void(const Field&, Job&)> read;
  std::function<Value(const Job&)> write;
  std::string shape;  // as JSON Schema
};

struct JobKey {
  std::string_view path;  // dotted
  KeyBinding binding;
  std::string_view fallback;          // YAML
  std::string_view fallback_meaning;  // for the reference, where the value does not speak for itself
  std::string_view help;
};

std::span<const JobKey> job_keys();  // in the order of job.yaml

// For data.train: "data" and "train". The top level's section is empty.
std::string_view section_of(std::string_view path);
std::string_view last_name_of(std::string_view path);

// By its last name or its whole path, to tell a misplaced key from a misspelt one. Null if there is none.
const JobKey* find_key_named(std::string_view name);
std::string where_it_belongs(std::string_view path);

}  // namespace coppice
