// summary.json.
#pragma once

#include <optional>
#include <string>

#include "config/job.h"
#include "report/run_facts.h"
#include "search/outcome.h"

namespace coppice {

// Valid JSON whatever the input: what is absent, NaN or infinite is null, and invalid UTF-8 becomes U+FFFD.
std::string summary_json(const Job& job, const Outcome& outcome,
                         const std::optional<std::string>& model_digest, const RunFacts& facts);

}  // namespace coppice
