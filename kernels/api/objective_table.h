// The one table of objectives, and the way from an objective's number to its code on host and device.
#pragma once

#include <type_traits>

#include "kernels/api/objectives/gamma.h"
#include "kernels/api/objectives/huber.h"
#include "kernels/api/objectives/logistic.h"
#include "kernels/api/objectives/poisson.h"
#include "kernels/api/objectives/quantile.h"
#include "kernels/api/objectives/ranking.h"
#include "kernels/api/objectives/softmax.h"
#include "kernels/api/objectives/squared_error.h"
#include "kernels/api/objectives/survival.h"
#include "kernels/api/objectives/tweedie.h"

namespace coppice {

template <class... Rows>
struct TypeList {};

// A task's first is its default.
using ObjectiveTable =
    TypeList<Logistic, Softmax, SquaredError, Poisson, Gamma, Tweedie, AbsoluteError, PseudoHuber,
             QuantileError, LogisticOfShare, RankByNdcg, RankByPairs, SurvivalTime, Huber, LightgbmSoftmax>;

enum class ObjectiveId : uint8_t {};  // a position in the table, which no file stores

template <class Wanted, class... Rows>
constexpr ObjectiveId position_in(TypeList<Rows...> /*table*/) {
  int position = 0;
  (void)((!std::is_same_v<Wanted, Rows> && ++position > 0) && ...);
  return static_cast<ObjectiveId>(position);
}

template <class Row>
inline constexpr ObjectiveId id_of = position_in<Row>(ObjectiveTable());

// Calls visit(Row()) with the objective's type. A constant `id` leaves no branch.
template <class Visit, class... Rows>
COPPICE_SHARED void visit_objective(ObjectiveId id, TypeList<Rows...> /*table*/, Visit&& visit) {
  ((id == id_of<Rows> ? visit(Rows()) : void()), ...);
}

// Turns a row's margins into predictions. Both have one element per output, `stride` apart.
template <class Row>
COPPICE_SHARED void predict_row(int outputs, int64_t stride, const float* margins, float* predictions) {
  if (Row::link != LinkKind::softmax) {
    for (int k = 0; k < outputs; ++k) predictions[k * stride] = Row::predict(margins[k * stride]);
    return;
  }
  float highest = margins[0];
  for (int k = 1; k < outputs; ++k) highest = larger(highest, margins[k * stride]);
  float total = 0;
  for (int k = 0; k < outputs; ++k) {
    predictions[k * stride] = Row::predict(margins[k * stride] - highest);
    total += predictions[k * stride];
  }
  for (int k = 0; k < outputs; ++k) predictions[k * stride] /= total;
}

// Calls loop(shape) with the shape's kind as a constant, or a loop over rows could not use vectors.
template <class Row, class Loop>
void with_constant_kind(LossShape shape, const Loop& loop) {
  if (!std::is_same_v<Row, SurvivalTime> || shape.kind == 0)
    return loop(LossShape{shape.value, 0, shape.exp_of_value});
  shape.kind == 1 ? loop(LossShape{shape.value, 1}) : loop(LossShape{shape.value, 2});
}

// A row of weight zero gives zeros, whatever its label is.
template <class Row>
COPPICE_SHARED Gradient gradient(int output, float prediction, float label, float weight, LossShape shape) {
  const Gradient unit = Row::gradient(prediction, label, output, shape);
  const float g = unit.g * weight;
  return {weight > 0 ? g : 0.0F, weight > 0 ? unit.h * weight : 0.0F};
}

COPPICE_SHARED void predict_row(ObjectiveId id, int outputs, int64_t stride, const float* margins,
                                float* predictions) {
  visit_objective(id, ObjectiveTable(),
                  [&](auto row) { predict_row<decltype(row)>(outputs, stride, margins, predictions); });
}

COPPICE_SHARED Gradient gradient(ObjectiveId id, int output, float prediction, float label, float weight,
                                 LossShape shape = {}) {
  Gradient pair{};
  visit_objective(id, ObjectiveTable(), [&](auto row) {
    pair = gradient<decltype(row)>(output, prediction, label, weight, shape);
  });
  return pair;
}

}  // namespace coppice
