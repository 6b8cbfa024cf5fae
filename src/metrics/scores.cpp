#include "metrics/scores.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "metrics/class_scores.h"
#include "metrics/order_scores.h"
#include "metrics/ranking.h"
#include "metrics/totals.h"

namespace coppice {
namespace {

constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

std::optional<Term> loss_term_of(Scorer scorer) {
  if (scorer == Scorer::neg_mean_poisson_deviance) return Term::poisson_deviance;
  if (scorer == Scorer::neg_mean_gamma_deviance) return Term::gamma_deviance;
  if (scorer == Scorer::neg_mean_tweedie_deviance) return Term::tweedie_deviance;
  return scorer == Scorer::neg_mean_pinball_loss ? std::optional(Term::pinball_loss) : std::nullopt;
}

// Collective.
double order_score(Comm& comm, int threads, const ScoredRows& rows, Scorer scorer) {
  if (scorer == Scorer::concordance) return concordance(comm, rows);
  if (kind_of(scorer) == Scorer::ndcg) return mean_ndcg(comm, threads, rows, cutoff_of(scorer).rows_of(0));
  if (kind_of(scorer) == Scorer::precision_at) return hits_among_top(comm, rows, cutoff_of(scorer)).precision;
  if (kind_of(scorer) == Scorer::recall_at) return hits_among_top(comm, rows, cutoff_of(scorer)).recall;
  throw std::logic_error(fmt::format("the scorer {} has no formula", name_of(scorer)));
}

void add_needs(Scorer scorer, WantedTotals& wanted) {
  switch (scorer) {
    case Scorer::neg_log_loss:
      return wanted.add(Term::log_loss);
    case Scorer::neg_brier_score:
      return wanted.add(Term::brier);
    case Scorer::r2:
      wanted.add(Term::label_offset);
      [[fallthrough]];
    case Scorer::neg_mean_squared_error:
    case Scorer::neg_root_mean_squared_error:
      return wanted.add(Term::squared_error);
    case Scorer::neg_mean_absolute_error:
      return wanted.add(Term::absolute_error);
    case Scorer::neg_mean_absolute_percentage_error:
      return wanted.add(Term::relative_error);
    default:
      if (const std::optional<Term> term = loss_term_of(scorer)) return wanted.add(*term);
      if (scores_classes(scorer)) wanted.classes = true;
  }
}

// Collective.
double r2(Comm& comm, int threads, const ScoredRows& rows, const Totals& totals) {
  if (totals.rows < 2) return undefined;
  // Labels are floats. Around the float nearest to their mean, constant ones have no variance at all, where a
  // mean that is off by a rounding would leave a trace of it.
  WantedTotals wanted{.pivot = static_cast<float>(totals.mean(Term::label_offset))};
  wanted.add(Term::label_offset);
  wanted.add(Term::squared_label_offset);
  const Totals around = total_rows(comm, threads, rows, wanted);
  const double offset = around.mean(Term::label_offset);
  const double variance = around.mean(Term::squared_label_offset) - offset * offset;
  const double error = totals.mean(Term::squared_error);
  if (variance > 0) return 1 - error / variance;
  return error == 0 ? 1 : 0;
}

// Collective.
double from_totals(Comm& comm, int threads, const ScoredRows& rows, const Totals& totals, Scorer scorer) {
  if (!totals.defined) return undefined;
  if (const std::optional<Term> term = loss_term_of(scorer)) return -totals.mean(*term);
  switch (scorer) {
    case Scorer::neg_log_loss:
      return -totals.mean(Term::log_loss);
    case Scorer::neg_brier_score:
      return -totals.mean(Term::brier);
    case Scorer::r2:
      return r2(comm, threads, rows, totals);
    case Scorer::neg_mean_squared_error:
      return -totals.mean(Term::squared_error);
    case Scorer::neg_root_mean_squared_error:
      return -std::sqrt(totals.mean(Term::squared_error));
    case Scorer::neg_mean_absolute_error:
      return -totals.mean(Term::absolute_error);
    case Scorer::neg_mean_absolute_percentage_error:
      return -totals.mean(Term::relative_error);
    default:
      return score_of_classes(scorer, totals.classes, rows.link.positive_class);
  }
}

}  // namespace

std::vector<double> score(Comm& comm, int threads, const ScoredRows& rows, std::span<const Scorer> scorers) {
  WantedTotals wanted;
  for (const Scorer scorer : scorers) {
    if (!tasks_of(scorer).has(rows.link.task)) {
      throw std::logic_error(
          fmt::format("{} does not score a {} task", name_of(scorer), name_of(rows.link.task)));
    }
    add_needs(scorer, wanted);
  }
  const Totals totals = wanted.any() ? total_rows(comm, threads, rows, wanted) : Totals{};
  const CurveAreas areas = std::ranges::any_of(scorers, [](Scorer scorer) { return is_curve_area(scorer); })
                               ? ranking_areas(comm, threads, rows, Interpolation::without)
                               : CurveAreas{};
  std::vector<double> scores;
  for (const Scorer scorer : scorers) {
    if (is_curve_area(scorer)) {
      scores.push_back(scorer == Scorer::average_precision ? areas.average_precision : areas.roc);
    } else if (is_of_order(scorer)) {
      scores.push_back(order_score(comm, threads, rows, scorer));
    } else {
      scores.push_back(from_totals(comm, threads, rows, totals, scorer));
    }
  }
  return scores;
}

ClassificationReport classification_report(Comm& comm, int threads, const ScoredRows& rows) {
  const Totals totals = total_rows(comm, threads, rows, {.classes = true});
  if (totals.defined) return report_on(totals.classes);
  const ClassScores none{undefined, undefined, undefined, undefined};
  return {std::vector(totals.classes.size(), none), undefined, none, none};
}

}  // namespace coppice
