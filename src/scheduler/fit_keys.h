// The names under which a checkpoint holds scores and trees. Each is a hash of all that decides its value,
// and never of a candidate's number, so that another grid or list of labels finds what still applies.
#pragma once

#include <string>

#include "checkpoint/checkpoint.h"
#include "scheduler/fit_revisions.h"

namespace coppice {

// What every value depends on.
Identity identity_of(const Job& job, const Dataset& data);

// Of the table's chosen search.
class FitKeys {
 public:
  // Collective over ranks that hold all rows between them.
  FitKeys(Comm& comm, const Job& job, const BinnedTable& table, std::span<const FitGroup> groups);

  // The labels are not part of the identity, because a rerun may add some. Each has a record of its own.
  const std::string& labels_key() const { return labels_key_; }
  const std::string& labels_digest() const { return labels_digest_; }

  // Scores of probabilities are the same at any threshold, and go under that of 0.5.
  std::string of_scores(const Job& job, const Params& params, int fold, double threshold) const;
  std::string of_held_out(const Job& job, const Params& params, int fold) const;
  std::string of_trees(const Job& job, const FitGroup& group, int fold) const;

 private:
  unsigned numbers_of(const Params& params) const {
    return params.category_statistics == StatisticsLevel::none ? 0 : numbers_digest_;
  }

  std::string labels_key_;
  std::string labels_digest_;
  std::string search_digest_;
  unsigned numbers_digest_ = 0;  // the data's digest knows the codes of categories, and not their rare values
  Task task_;
  FitRevisions revisions_;
};

}  // namespace coppice
