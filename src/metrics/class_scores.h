// The scores that follow from how much weight each class has among the labels, the predictions and the hits.
#pragma once

#include <span>

#include "metrics/totals.h"

namespace coppice {

ClassificationReport report_on(std::span<const ClassTotals> classes);
double score_of_classes(Scorer scorer, std::span<const ClassTotals> classes, int positive_class);
double balanced_accuracy(std::span<const ClassTotals> classes);
double matthews_correlation(std::span<const ClassTotals> classes);

}  // namespace coppice
