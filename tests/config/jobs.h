// Jobs from short strings.
#pragma once

#include <string>
#include <vector>

#include "config/job.h"
#include "search/strategy.h"

namespace coppice {

inline Job whole_job(const std::string& text, const std::vector<std::string>& overrides = {}) {
  Log log;
  return parse_job(text, "jobs/example.yaml", overrides, log);
}

// `rest` starts on line 2.
inline Job job_with(const std::string& rest, const std::vector<std::string>& overrides = {}) {
  return whole_job("data: {train: d.h5}\n" + rest, overrides);
}

inline Params boosting_params(const std::string& map) {
  return planned_candidates(job_with("model: {params: " + map + "}")).at(0).params;
}

inline Params forest_params(const std::string& map) {
  return planned_candidates(job_with("model: {type: forest, params: " + map + "}")).at(0).params;
}

inline std::vector<std::string> notes_of(const std::string& rest) {
  std::vector<std::string> notes;
  Log log([&](Log::Level, const std::string& text) { notes.push_back(text); });
  parse_job("data: {train: d.h5}\n" + rest, "job.yaml", {}, log);
  return notes;
}

}  // namespace coppice
