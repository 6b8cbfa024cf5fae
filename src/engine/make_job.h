// A job from C++ values. `parse_job` makes one from YAML.
#pragma once

#include <fmt/core.h>

#include "config/job.h"

namespace coppice {

// What a key of a job file may have: a number, true or false, a text, or a list of them.
struct JobValue {
  template <class Number>
    requires std::is_arithmetic_v<Number>
  JobValue(Number number) : yaml(fmt::format("{}", number)) {
    // To scikit-learn, 1 is a count and 1.0 a share.
    if (std::is_floating_point_v<Number> && yaml.find_first_not_of("-0123456789") == std::string::npos)
      yaml += ".0";
  }
  JobValue(const char* text) : yaml(yaml_quoted(text)) {}
  JobValue(const std::string& text) : yaml(yaml_quoted(text)) {}
  JobValue(std::initializer_list<JobValue> items) : yaml("[") {
    for (const JobValue& item : items) yaml += (yaml.size() > 1 ? ", " : "") + item.yaml;
    yaml += "]";
  }

  std::string yaml;
};

// The keys are those of a job file, with dots: {{"data.train", "rows"}, {"search.grid.max_depth", {3, 7}}}.
// Throws InputError.
inline Job make_job(const std::vector<std::pair<std::string, JobValue>>& keys) {
  std::vector<std::string> overrides;
  overrides.reserve(keys.size());
  for (const auto& [key, value] : keys) overrides.push_back(key + "=" + value.yaml);
  Log unheard;
  return parse_job("", "job", overrides, unheard);
}

}  // namespace coppice
