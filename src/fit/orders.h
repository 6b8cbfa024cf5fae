// What rank 0 asks of a team, and what the team reports back.
#pragma once

#include <string>
#include <vector>

#include "comm/bytes.h"
#include "fit/fit_plan.h"
#include "fit/results.h"

namespace coppice {

// A fit's trees, as Fits::take_new_rounds gives them, from some byte on.
struct RoundsPiece {
  std::string key;
  uint64_t offset = 0;
  double seconds = 0;  // that the fit has taken since its first round
  Bytes bytes;

  void serialize(auto& archive) { archive(key, offset, seconds, bytes); }
};

// One fit. It says all that a team needs beside the job and the rows.
struct FitOrder {
  size_t search = 0;
  int fold = 0;   // or all_rows
  Params params;  // but for what the variants say
  std::vector<Variant> variants;
  std::vector<Milestone> milestones;  // by rounds
  bool is_scored = false;             // at the milestones
  bool keeps_rounds = false;          // they are saved at the end too, because the fit will be needed again
  bool is_sure_to_be_refitted = false;
  bool reports_held_out = false;
  double round_cost = 0;
  int64_t fits_per_team = 0;  // of this search, from this one on
  RoundsPiece saved;

  int rounds() const { return milestones.back().rounds; }

  void serialize(auto& archive) {
    archive(search, fold, params, variants, milestones, is_scored, keeps_rounds, is_sure_to_be_refitted,
            reports_held_out, round_cost, fits_per_team, saved);
  }
};

using Orders = std::vector<FitOrder>;  // of one search

struct FoldResult {
  int64_t candidate = 0;
  int fold = 0;
  bool is_lasting = true;  // false for a fit that could not start, which might on another machine
  FoldScores scores;
  Bytes held_out;  // a HeldOutSample, if the order asks

  void serialize(auto& archive) { archive(candidate, fold, is_lasting, scores, held_out); }
};

struct FitReport {
  size_t search = 0;
  double work = 0;  // in the units of round_cost
  int64_t trees = 0;
  int64_t fits_done = 0;
  int best_rounds = 0;  // of a final fit that has stopped early
  std::vector<FoldResult> scores;
  std::vector<RoundsPiece> in_flight;
  std::vector<RoundsPiece> kept;   // of fits that are done
  std::vector<std::string> spent;  // the keys of saved rounds that are of no more use

  void serialize(auto& archive) {
    archive(search, work, trees, fits_done, best_rounds, scores, in_flight, kept, spent);
  }
};

}  // namespace coppice
