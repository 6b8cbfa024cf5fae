// Which candidates an ensemble has, with what weights, and which of their fold models.
#pragma once

#include <map>
#include <set>
#include "fit/final_fit.h"
#include "fit/held_out.h"
#include "search/result.h"

namespace coppice {

// The best candidates by their whole folds, and by each half of those alone.
struct Shortlists {
  static constexpr size_t size = 14;  // of the first; the others are half as long

  explicit Shortlists(const CvResults& results);

  std::vector<int64_t> whole;  // the winner is first
  std::array<std::vector<int64_t>, 2> by_half;

  std::set<int64_t> all() const;
};

using HeldOutSamples = std::map<int64_t, std::vector<HeldOutSample>>;  // by candidate and fold

// Adds candidates one at a time, with repeats, as far as that improves the held-out rows' score and the
// ensemble stays within ensemble_size. `samples` has all of the shortlists.
EnsembleResult choose_greedily(const Job& job, const SearchResult& search, const HeldOutSamples& samples,
                               int threads);

// All of the winner's fold models.
EnsembleResult choose_folds(const Job& job, const SearchResult& search);

}  // namespace coppice
