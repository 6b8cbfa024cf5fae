// Picks a finished search's winner, and says what a user should know about it.
#pragma once

#include "search/result.h"

namespace coppice {

struct Verdict {
  std::optional<int64_t> winner;
  std::string failure;  // why there is none
  std::vector<CheaperCandidate> cheaper;
};

Verdict judge(const Job& job, const SearchResult& result, Log& log);

}  // namespace coppice
