#include "output/page/page_data.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "output/console/closing_report.h"

namespace coppice {
namespace {

using Json = nlohmann::json;

constexpr size_t most_history_points = 400;
constexpr size_t most_fold_dots = 20;

// For what is only drawn, where all digits would make the page three times as large.
double rounded(double value, int digits = 4) {
  if (!std::isfinite(value) || value == 0) return value;
  const double scale = std::pow(10.0, digits - 1 - std::floor(std::log10(std::abs(value))));
  return std::round(value * scale) / scale;
}

Json rounded_all(const auto& values, int digits = 4) {
  Json list = Json::array();
  for (const double value : values) list.push_back(rounded(value, digits));
  return list;
}

Json history_data(const History& history) {
  const size_t count = history.train.size();
  std::vector<size_t> rounds;
  for (size_t round = 1; round < count; round += count / most_history_points + 1) rounds.push_back(round);
  if (count > 0) rounds.push_back(count);
  Json metrics = Json::array();
  for (size_t metric = 0; metric < history.metrics.size(); ++metric) {
    const auto side = [&](const std::vector<std::vector<double>>& by_round) {
      Json values = Json::array();
      for (const size_t round : rounds) {
        if (!by_round.empty()) values.push_back(rounded(by_round.at(round - 1).at(metric), 6));
      }
      return values;
    };
    metrics.push_back({{"name", history.metrics[metric]},
                       {"train", side(history.train)},
                       {"validation", side(history.validation)}});
  }
  return {{"rounds", rounds}, {"metrics", metrics}};
}

Json test_data(const TestViews& views) {
  Json curves = Json::array();
  for (const ClassCurve& curve : views.curves) {
    Json points = Json::array();
    for (const auto& point : curve.points) points.push_back(rounded_all(point));
    curves.push_back({{"class", curve.class_index}, {"points", points}});
  }
  Json density = Json::array();
  for (const DensityCell& cell : views.density) {
    density.push_back({rounded(cell.actual, 7), rounded(cell.predicted, 7), cell.rows});
  }
  Json chart;
  if (const auto& own = views.chart)
    chart = {{"title", own->title}, {"across", own->across}, {"up", own->up}, {"lines", Json::array()}};
  for (const auto& [name, points] : views.chart.value_or(LineChart()).lines)
    chart["lines"].push_back(Json::array({name, points}));
  return {{"curves", curves},
          {"chart", chart},
          {"confusion", {{"classes", views.confusion.classes}, {"weights", views.confusion.weights}}},
          {"density", density}};
}

std::string shap_unit(const Model& model) {
  constexpr std::array units = {"the target's unit", "the prediction's logarithm", "log odds",
                                "margin"};  // by link
  std::string unit = units.at(static_cast<size_t>(objective_of(model.schema.task, model.objective).link));
  if (model.schema.task == Task::ranking) return "the score";
  if (!has_classes(model.schema.task)) return unit;
  if (model.type == ModelType::forest) unit = "probability";
  return fmt::format("{} of {}", unit,
                     model.schema.task == Task::binary ? model.schema.classes.at(model.schema.positive_class)
                                                       : "the row's own class");
}

Json named(const NamedScores& scores) {
  Json list = Json::array();
  for (const auto& [scorer, value] : scores) list.push_back(Json::array({name_of(scorer), value}));
  return list;
}

Json candidate_data(const Job& job, const std::vector<std::string>& names, const CvResults& results,
                    int64_t index) {
  const Candidate candidate = results.candidate(index);
  Json values = Json::array();
  for (const std::string& name : names) {
    const auto value = std::ranges::find(candidate.grid_values, name, &GridValue::name);
    values.push_back(value == candidate.grid_values.end() ? Json() : Json(shown_text(*value)));
  }
  Json means = Json::array();
  for (size_t scorer = 0; scorer < results.scorers().size(); ++scorer) {
    means.push_back(spread_of(results.test_scores(index, scorer)).mean);
  }
  const std::span<const double> folds = results.test_scores(index, 0);
  const bool shows_rounds = !results.rungs().empty() || candidate.params.early_stopping_rounds > 0;
  return {{"index", index},
          {"values", values},
          {"means", means},
          {"deviation", rounded(spread_of(folds).deviation, 7)},
          {"folds", rounded_all(folds.first(std::min(folds.size(), most_fold_dots)), 6)},
          {"train", job.search && job.search->return_train_score
                        ? Json(rounded(spread_of(results.train_scores(index, 0)).mean, 7))
                        : Json()},
          {"rounds", shows_rounds ? spread_of(results.rounds(index)).mean : 0},
          {"seconds", rounded(spread_of(results.fit_seconds(index)).mean)},
          {"failure", results.failure(index)}};
}

std::vector<std::string> advice_on(const Job& job, const SearchResult& outcome) {
  std::vector<std::string> advice;
  const std::optional<int64_t> winner = outcome.winner();
  if (!winner || outcome.status != Status::done) return advice;
  for (const GridEdge& edge : job.edges_at(outcome.cv->candidate(*winner))) {
    advice.push_back(fmt::format("{} {} is the {} tried, so a wider grid may do better.", edge.value.name,
                                 shown_text(edge.value), edge.is_largest ? "largest" : "smallest"));
  }
  if (outcome.cheaper.empty()) return advice;
  const Candidate cheapest = outcome.cv->candidate(outcome.cheaper[0].candidate);
  std::string values;
  for (const GridValue& value : cheapest.grid_values) {
    values += fmt::format("{}{} {}", values.empty() ? "" : ", ", value.name, shown_text(value));
  }
  advice.push_back(fmt::format("Within one standard error, for {:.0f} % of the work: {}.",
                               100 * outcome.cheaper[0].relative_cost, values));
  return advice;
}

Json or_null(const auto& value) { return value ? Json(*value) : Json(); }

}  // namespace

Json final_fit_data(const FinalFit& fit, const Insights& insights) {
  Json features = Json::array();
  for (const TopFeature& feature : insights.explanation.top) {
    features.push_back({{"name", feature.name},
                        {"total_gain", feature.use.total_gain},
                        {"splits", feature.use.splits},
                        {"mean_abs_shap", feature.mean_abs_shap},
                        {"shap", rounded_all(feature.shap, 3)},
                        {"levels", feature.levels}});
  }
  Json by_threshold = Json::array();
  for (const auto& point : fit.decision.curve) by_threshold.push_back(rounded_all(point));
  return {{"history", history_data(fit.history)},
          {"by_threshold", by_threshold},
          {"threshold", fit.decision.threshold},
          {"test", test_data(insights.test_views)},
          {"features", features},
          {"shap_unit", shap_unit(fit.model)}};
}

Json search_data(const Job& job, const SearchResult& outcome) {
  const FinalScores scores = outcome.final_scores.value_or(FinalScores());
  const RowCounts& rows = outcome.rows;
  Json data = {{"name", outcome.name},
               {"status", name_of(outcome.status)},
               {"failure", outcome.failure},
               {"task", name_of(outcome.schema.task)},
               {"classes", outcome.schema.classes},
               {"rows",
                {{"train", rows.train},
                 {"test", rows.test},
                 {"validation", rows.validation},
                 {"left_out", rows.left_out}}},
               {"folds", outcome.folds},
               {"best", or_null(outcome.winner())},
               {"advice", advice_on(job, outcome)},
               {"test_scores", named(scores.test)},
               {"validation_scores", named(scores.validation)},
               {"oob_score", or_null(scores.oob_score)},
               {"best_iteration", or_null(scores.best_iteration)},
               {"scorers", Json::array()}};
  if (!outcome.cv) return data;
  const CvResults& results = *outcome.cv;
  if (const auto& ensemble = outcome.ensemble) {
    data["ensemble"]["score"] = ensemble->score;
    for (const auto& [candidate, weight, folds] : ensemble->members)
      data["ensemble"]["members"].push_back(
          {{"index", candidate}, {"weight", weight}, {"models", folds.size()}});
  }
  for (const Scorer scorer : results.scorers()) data["scorers"].push_back(name_of(scorer));
  data["finished"] = results.size() - std::ranges::count(results.ranks(0), 0);
  return data;
}

void for_each_candidate(const Job& job, const CvResults& results, int64_t most,
                        const std::function<void(const Json&)>& take) {
  const std::vector<int64_t> ranks = results.ranks(0);
  const std::vector<std::string> names = varied_names(job);
  for (const int64_t index : best_first(ranks, most)) {
    Json candidate = candidate_data(job, names, results, index);
    candidate["rank"] = ranks[index];
    take(candidate);
  }
}

}  // namespace coppice
