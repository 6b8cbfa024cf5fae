// One pass over the rows and one collective, for every sum that a set of scorers needs.
#pragma once

#include <array>
#include <vector>

#include "metrics/scores.h"

namespace coppice {

// What a row may add to a weighted mean.
enum class Term : uint8_t {
  log_loss,
  brier,
  squared_error,
  absolute_error,
  relative_error,
  poisson_deviance,
  gamma_deviance,
  tweedie_deviance,
  pinball_loss,
  label_offset,  // from the pivot
  squared_label_offset,
};
inline constexpr size_t term_count = static_cast<size_t>(Term::squared_label_offset) + 1;

struct WantedTotals {
  std::array<bool, term_count> terms{};
  bool classes = false;
  double pivot = 0;

  void add(Term term) { terms[static_cast<size_t>(term)] = true; }
  bool any() const { return classes || terms != decltype(terms){}; }
};

struct ClassTotals {
  bool occurs = false;  // as a label or a prediction, whatever the row's weight
  double labelled = 0;  // these three are weights
  double predicted = 0;
  double correct = 0;
};

struct Totals {
  bool defined = false;  // the rows have weight, and none of their results is NaN
  double rows = 0;
  std::array<double, term_count> means{};
  std::vector<ClassTotals> classes;

  double mean(Term term) const { return means[static_cast<size_t>(term)]; }
};

// Collective.
Totals total_rows(Comm& comm, int threads, const ScoredRows& rows, const WantedTotals& wanted);

}  // namespace coppice
