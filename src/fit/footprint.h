// What a job will take on a rank, told before its rows are read: for `plan`, for refusing a job that cannot
// fit, and for the size of teams.
#pragma once

#include <optional>

#include "comm/placement.h"
#include "dataset/table_estimate.h"
#include "fit/fit_needs.h"

namespace coppice {

// Of all repeats. With fold numbers from a column it is a guess, since only the rows tell.
inline int nominal_folds(const SearchSpec& search) {
  return search.cv.kind == FoldKind::validation ? 1 : search.cv.folds * search.cv.repeats;
}

// What each rank has.
struct Hardware {
  bool gpu = false;
  int threads = 1;
  int64_t host_bytes = 0;
  int64_t program_bytes = 0;         // of those, taken already
  std::optional<int64_t> gpu_bytes;  // none: not known
};

// Collective. Throws InputError on all ranks if the limit is below the program's own size.
Hardware find_hardware(Comm& world, const Placement& placement, const Device& device, const Job& job);

struct Footprint {
  int64_t rows = 0;
  int64_t table_bytes = 0;
  // The peaks to expect. Batches and pools shrink to suit a limit, down to the least.
  int64_t host_bytes = 0;
  int64_t gpu_bytes = 0;  // also of a job on the CPU, were it on GPUs
  int64_t least_host_bytes = 0;
  int64_t least_gpu_bytes = 0;
};

class MemoryModel {
 public:
  // The job and the table outlive it. Throws InputError if a parameter does not suit the table.
  MemoryModel(const Job& job, std::span<const FitGroup> groups, const TableEstimate& table,
              const Hardware& hardware);

  Footprint on(int team_ranks) const;
  bool fits_on(int team_ranks) const;
  std::optional<int> fewest_ranks() const;  // none: no number of ranks is enough

  int64_t fits() const { return fits_; }  // that teams could share
  // The smallest team that divides the ranks, holds the rows, and leaves no team without a fit; else all
  // ranks.
  int smallest_team(int ranks) const;
  int team_ranks(int ranks) const;  // by run.ranks_per_fit. Throws InputError if it does not divide them

  std::string shortage(int team_ranks, int ranks) const;  // why it does not fit, and what would

 private:
  int64_t fold_bytes(int64_t rows, int team_ranks) const;  // with the predictions
  int64_t tree_bytes() const;
  std::string costly_text(int64_t rows) const;
  int64_t training_bytes(const FitNeeds& needs, int64_t host_room, int64_t gpu_room, bool of_device) const;

  const Job& job_;
  const TableEstimate& table_;
  Hardware hardware_;
  FitDemands demands_;
  int64_t fits_ = 1;
  int64_t schema_bytes_ = 0;
};

struct Admission {
  int team_ranks = 1;
  int64_t host_bytes = 0;
  int64_t gpu_bytes = 0;  // zero on the CPU
};

// Throws InputError if the job cannot fit. It is the same on all ranks.
Admission admit_job(const Job& job, std::span<const FitGroup> groups, const TableEstimate& table,
                    const Hardware& hardware, int ranks);

}  // namespace coppice
