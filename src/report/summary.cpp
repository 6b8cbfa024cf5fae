#include "report/summary.h"

#include <nlohmann/json.hpp>

namespace coppice {
namespace {

using Json = nlohmann::ordered_json;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json scores_json(const NamedScores& scores) {
  Json json;
  for (const auto& [scorer, value] : scores) json[std::string(name_of(scorer))] = value;
  return json;
}

Json class_json(const ClassScores& scores) {
  return {{"precision", scores.precision},
          {"recall", scores.recall},
          {"f1-score", scores.f1},
          {"support", scores.support}};
}

// As scikit-learn's classification_report(output_dict=True).
Json report_json(const ClassificationReport& report, const std::vector<std::string>& classes) {
  const Json overall = {{"accuracy", report.accuracy},
                        {"macro avg", class_json(report.macro_average)},
                        {"weighted avg", class_json(report.weighted_average)}};
  Json json;
  for (size_t k = 0; k < classes.size(); ++k) {
    std::string key = classes[k];
    while (overall.contains(key) || json.contains(key)) key += " (class)";
    json[key] = class_json(report.classes.at(k));
  }
  json.update(overall);
  return json;
}

void add_search(Json& json, const Job& job, const std::optional<SearchResults>& search) {
  for (const char* key : {"scoring", "best_params", "best_score", "best_index"}) json[key] = nullptr;
  if (!search) return;
  json["scoring"] = name_of(search->scorers.at(0));
  json["best_params"] = Json::object();
  const Candidate best = job.candidate(search->best_index);
  for (const GridValue& value : best.grid_values) {
    const Json parsed = Json::parse(value.json, nullptr, /*allow_exceptions=*/false);
    json["best_params"][value.name] = parsed.is_discarded() ? Json(value.text) : parsed;
  }
  json["best_score"] = spread_of(search->test_scores(search->best_index, 0)).mean;
  json["best_index"] = search->best_index;
}

void add_final_fit(Json& json, const Outcome& outcome) {
  const std::optional<FinalFit>& fit = outcome.final_fit;
  json["test_scores"] = fit ? scores_json(fit->test_scores) : Json();
  json["validation_scores"] = fit ? scores_json(fit->validation_scores) : Json();
  json["classification_report"] =
      fit && fit->report ? report_json(*fit->report, outcome.schema.classes) : Json();
  json["best_iteration"] = nullptr;
  json["oob_score"] = fit ? or_null(fit->oob_score) : Json();
}

Json by_rank(const RunFacts& facts, int64_t RankFacts::* field) {
  Json values = Json::array();
  for (const RankFacts& rank : facts.ranks) values.push_back(rank.*field);
  return values;
}

void add_resources(Json& json, const Outcome& outcome, const RunFacts& facts) {
  const Traffic traffic = facts.traffic();
  json["ranks"] = facts.ranks.size();
  json["threads"] = facts.threads;
  json["device"] = facts.on_gpu ? "cuda" : "cpu";
  json["rows_per_rank"] = by_rank(facts, &RankFacts::rows);
  json["peak_memory_bytes"] = by_rank(facts, &RankFacts::peak_memory_bytes);
  json["gpu_peak_memory_bytes"] = by_rank(facts, &RankFacts::gpu_peak_memory_bytes);
  json["histogram_pool_bytes"] = outcome.histogram_pool_bytes;
  json["communication"] = {{"collectives", traffic.collectives}, {"bytes", traffic.bytes}};
  json["seconds"] = {{"sql", 0.0},
                     {"read", outcome.seconds.read},
                     {"bin", outcome.seconds.bin},
                     {"search", outcome.seconds.search},
                     {"refit", outcome.seconds.refit},
                     {"write", facts.write_seconds},
                     {"communication", traffic.seconds},
                     {"total", facts.total_seconds}};
}

}  // namespace

std::string summary_json(const Job& job, const Outcome& outcome,
                         const std::optional<std::string>& model_digest, const RunFacts& facts) {
  const Schema& schema = outcome.schema;
  Json json;
  json["status"] = "done";
  json["model_type"] = name_of(job.type);
  json["task"] = name_of(schema.task);
  json["classes"] = schema.classes.empty() ? Json() : Json(schema.classes);
  json["positive_label"] =
      schema.task == Task::binary ? Json(schema.classes.at(schema.positive_class)) : Json();
  add_search(json, job, outcome.search);
  add_final_fit(json, outcome);
  json["rows"] = {{"train", outcome.rows.train},
                  {"test", outcome.rows.test},
                  {"validation", outcome.rows.validation},
                  {"left_out", outcome.rows.left_out}};
  json["n_features"] = schema.feature_names.size();
  json["model_digest"] = or_null(model_digest);
  json["trees_grown"] = outcome.trees_grown;
  add_resources(json, outcome, facts);
  json["warnings"] = facts.warnings;
  json["version"] = COPPICE_VERSION;
  json["numerics_version"] = numerics_version;
  return json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

}  // namespace coppice
