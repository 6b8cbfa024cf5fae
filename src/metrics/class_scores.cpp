#include "metrics/class_scores.h"

#include <fmt/core.h>
#include <cmath>
#include <stdexcept>

namespace coppice {
namespace {

// scikit-learn's zero_division=0.
double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

ClassTotals sum_of(std::span<const ClassTotals> classes) {
  ClassTotals all;
  for (const ClassTotals& one : classes) {
    all.labelled += one.labelled;
    all.predicted += one.predicted;
    all.correct += one.correct;
  }
  return all;
}

ClassScores scores_of(const ClassTotals& one) {
  return {.precision = ratio(one.correct, one.predicted),
          .recall = ratio(one.correct, one.labelled),
          .f1 = ratio(2 * one.correct, one.labelled + one.predicted),
          .support = one.labelled};
}

template <class Share>
ClassScores average(std::span<const ClassTotals> classes, const Share& share_of) {
  ClassScores sum;
  double shares = 0;
  for (const ClassTotals& one : classes) {
    const ClassScores scores = scores_of(one);
    const double share = share_of(one);
    sum.precision += share * scores.precision;
    sum.recall += share * scores.recall;
    sum.f1 += share * scores.f1;
    sum.support += scores.support;
    shares += share;
  }
  return {sum.precision / shares, sum.recall / shares, sum.f1 / shares, sum.support};
}

}  // namespace

ClassificationReport report_on(std::span<const ClassTotals> classes) {
  ClassificationReport report;
  for (const ClassTotals& one : classes) report.classes.push_back(scores_of(one));
  const ClassTotals all = sum_of(classes);
  report.accuracy = all.correct / all.labelled;
  report.macro_average = average(classes, [](const ClassTotals& one) { return one.occurs ? 1.0 : 0.0; });
  report.weighted_average = average(classes, [](const ClassTotals& one) { return one.labelled; });
  return report;
}

double balanced_accuracy(std::span<const ClassTotals> classes) {
  return average(classes, [](const ClassTotals& one) { return one.labelled > 0 ? 1.0 : 0.0; }).recall;
}

double matthews_correlation(std::span<const ClassTotals> classes) {
  // Class by class, so that a variance is exactly zero when one class has all the weight.
  const ClassTotals all = sum_of(classes);
  double covariance = 0;
  double label_variance = 0;
  double prediction_variance = 0;
  for (const ClassTotals& one : classes) {
    covariance += one.correct * all.labelled - one.labelled * one.predicted;
    label_variance += one.labelled * (all.labelled - one.labelled);
    prediction_variance += one.predicted * (all.predicted - one.predicted);
  }
  return ratio(covariance, std::sqrt(label_variance * prediction_variance));
}

double score_of_classes(Scorer scorer, std::span<const ClassTotals> classes, int positive_class) {
  if (scorer == Scorer::balanced_accuracy) return balanced_accuracy(classes);
  if (scorer == Scorer::matthews_corrcoef) return matthews_correlation(classes);
  const ClassificationReport report = report_on(classes);
  switch (scorer) {
    case Scorer::precision:
      return report.classes[positive_class].precision;
    case Scorer::precision_macro:
      return report.macro_average.precision;
    case Scorer::precision_weighted:
      return report.weighted_average.precision;
    case Scorer::recall:
      return report.classes[positive_class].recall;
    case Scorer::recall_macro:
      return report.macro_average.recall;
    case Scorer::recall_weighted:
      return report.weighted_average.recall;
    case Scorer::f1:
      return report.classes[positive_class].f1;
    case Scorer::f1_macro:
      return report.macro_average.f1;
    case Scorer::f1_weighted:
      return report.weighted_average.f1;
    case Scorer::accuracy:
      return report.accuracy;
    default:
      throw std::logic_error(fmt::format("the scorer {} has no formula", name_of(scorer)));
  }
}

}  // namespace coppice
