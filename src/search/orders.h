// What rank 0 asks of a team, and what the team reports back.
#pragma once

#include <string>
#include <vector>

#include "comm/bytes.h"
#include "search/fit_plan.h"
#include "search/search_results.h"

namespace coppice {

// A fit's trees, as Fits::take_new_rounds gives them, from some byte on.
struct RoundsPiece {
  std::string key;
  uint64_t offset = 0;
  double seconds = 0;  // that the fit has taken since its first round
  Bytes bytes;
};

// One fit. It says all that a team needs beside the job and the rows.
struct FitOrder {
  size_t search = 0;
  int fold = 0;  // or all_rows
  std::vector<Variant> variants;
  std::vector<Stop> stops;    // by rounds; their candidates share the parameters
  bool is_scored = false;     // at the stops
  bool keeps_rounds = false;  // they are saved at the end too, because the fit will be needed again
  bool stops_early = false;   // in place of the candidates' own choice
  double round_cost = 0;
  int64_t fits_per_team = 0;  // of this search, from this one on
  RoundsPiece saved;

  int rounds() const { return stops.back().rounds; }
};

using Orders = std::vector<FitOrder>;  // of one search

struct ScoreNews {
  int64_t candidate = 0;
  int fold = 0;
  bool is_lasting = true;  // false for a fit that could not start, which might on another machine
  FoldScores scores;
};

struct FitReport {
  size_t search = 0;
  double work = 0;  // in the units of round_cost
  int64_t trees = 0;
  int64_t fits_done = 0;
  int best_rounds = 0;  // of a final fit that has stopped early
  std::vector<ScoreNews> scores;
  std::vector<RoundsPiece> in_flight;
  std::vector<RoundsPiece> kept;   // of fits that are done
  std::vector<std::string> spent;  // the keys of saved rounds that are of no more use
};

// The form of FoldScores is also that of the checkpoint's journal.
void pack(ByteWriter& writer, const FoldScores& scores);
void pack(ByteWriter& writer, const Orders& orders);
void pack(ByteWriter& writer, const FitReport& report);
FoldScores unpack_scores(ByteReader& reader);
Orders unpack_orders(ByteReader& reader);
FitReport unpack_report(ByteReader& reader);

// Collective. All ranks get those of the first.
void broadcast(Comm& team, Orders& orders);

}  // namespace coppice
