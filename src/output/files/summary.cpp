#include "output/files/summary.h"
#include "fit/early_stopping.h"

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

Json value_json(const GridValue& value) {
  const Json parsed = Json::parse(value.json, nullptr, /*allow_exceptions=*/false);
  return parsed.is_discarded() ? Json(value.text) : parsed;
}

Json params_json(const Candidate& candidate) {
  Json json = Json::object();
  for (const GridValue& value : candidate.grid_values) json[value.name] = value_json(value);
  return json;
}

void add_subject(Json& json, const SearchResult& outcome) {
  const Schema& schema = outcome.schema;
  json["label"] = schema.label_name;
  json["for_each"] =
      schema.subset ? Json{{"column", schema.subset->column}, {"value", schema.subset->value}} : Json();
  json["task"] = name_of(schema.task);
}

void add_winner(Json& json, const SearchResult& outcome) {
  const std::optional<int64_t> winner = outcome.winner();
  json["scoring"] = outcome.cv ? Json(name_of(outcome.cv->scorers().at(0))) : Json();
  json["best_params"] = winner ? params_json(outcome.cv->candidate(*winner)) : Json();
  json["best_score"] = winner ? Json(outcome.best_score()) : Json();
  json["best_index"] = or_null(winner);
  Json& ensemble = json["ensemble"];
  if (!outcome.ensemble) return;
  ensemble["score_where_chosen"] = outcome.ensemble->score_where_chosen;
  for (const auto& [candidate, weight, folds] : outcome.ensemble->members)
    ensemble["members"].push_back(
        {{"index", candidate}, {"weight", weight}, {"folds", folds[0] == all_rows ? Json() : Json(folds)}});
}

void add_advice(Json& json, const Job& job, const SearchResult& outcome) {
  for (const char* key : {"best_on_edge", "within_one_standard_error", "failed_candidates", "rungs"})
    json[key] = nullptr;
  if (!outcome.cv) return;
  const CvResults& results = *outcome.cv;
  json["failed_candidates"] = results.failed().size();
  for (const Rung& rung : results.rungs())
    json["rungs"].push_back({{"trees", rung.trees}, {"candidates", rung.candidates}});
  const std::optional<int64_t> winner = outcome.winner();
  if (!winner) return;
  Json edges = Json::array();
  for (const GridEdge& edge : job.edges_at(results.candidate(*winner))) {
    edges.push_back({{"parameter", edge.value.name},
                     {"value", value_json(edge.value)},
                     {"edge", edge.is_largest ? "largest" : "smallest"}});
  }
  json["best_on_edge"] = std::move(edges);
  Json cheaper = Json::array();
  for (const CheaperCandidate& other : outcome.cheaper) {
    cheaper.push_back({{"index", other.candidate},
                       {"params", params_json(results.candidate(other.candidate))},
                       {"score", results.mean_score(other.candidate)},
                       {"relative_cost", other.relative_cost}});
  }
  json["within_one_standard_error"] = std::move(cheaper);
}

void add_final_scores(Json& json, const SearchResult& outcome) {
  const FinalScores scores = outcome.final_scores.value_or(FinalScores());
  json["test_scores"] = scores_json(scores.test);
  json["validation_scores"] = scores_json(scores.validation);
  json["classification_report"] =
      scores.report ? report_json(*scores.report, outcome.schema.classes) : Json();
  json["best_iteration"] = or_null(scores.best_iteration);
  json["oob_score"] = or_null(scores.oob_score);
  json["threshold"] =
      outcome.final_scores && outcome.schema.task == Task::binary ? Json(scores.threshold) : Json();
}

Json by_rank(const RunFacts& facts, int64_t RankFacts::* field) {
  if (std::ssize(facts.ranks) != facts.rank_count) return {};
  Json values = Json::array();
  for (const RankFacts& rank : facts.ranks) values.push_back(rank.*field);
  return values;
}

void add_run(Json& json, const JobResult& outcome, const RunFacts& facts,
             const std::vector<std::string>& warnings) {
  const Traffic traffic = facts.traffic();
  json["ranks"] = facts.rank_count;
  json["ranks_per_fit"] = outcome.load.team_ranks;
  json["threads"] = facts.threads;
  json["device"] = facts.on_gpu ? "cuda" : "cpu";
  json["rows_per_rank"] = by_rank(facts, &RankFacts::rows);
  json["read_by_rank"] = Json::array();
  for (const ReadingShare& share : outcome.load.readings)
    json["read_by_rank"].push_back(
        {{"rows", share.rows}, {"file_count", share.files}, {"files", share.names}});
  json["peak_memory_bytes"] = by_rank(facts, &RankFacts::peak_memory_bytes);
  json["gpu_peak_memory_bytes"] = by_rank(facts, &RankFacts::gpu_peak_memory_bytes);
  json["estimated_memory_bytes"] = outcome.load.estimated_host_bytes;
  json["estimated_gpu_memory_bytes"] = outcome.load.estimated_gpu_bytes;
  json["histogram_pool_bytes"] = outcome.training.histogram_pool_bytes;
  json["communication"] = {{"collectives", traffic.collectives},
                           {"bytes", traffic.bytes},
                           {"summed_bytes", traffic.summed_bytes},
                           {"gathered_bytes", traffic.gathered_bytes},
                           {"exchanged_bytes", traffic.exchanged_bytes}};
  json["seconds"] = {{"sql", outcome.load.sql_seconds},
                     {"read", outcome.load.read_seconds},
                     {"bin", outcome.load.bin_seconds},
                     {"search", outcome.training.search_seconds},
                     {"refit", outcome.training.refit_seconds},
                     {"write", facts.write_seconds},
                     {"report", facts.report_seconds},
                     {"explain", facts.explain_seconds},
                     {"checkpoint", outcome.training.checkpoint_seconds},
                     {"communication", traffic.seconds},
                     {"total", facts.total_seconds}};
  json["warnings"] = warnings;
  json["version"] = COPPICE_VERSION;
  json["numerics_version"] = numerics_version;
}

Json digest_json(const RunFacts& facts, size_t search) {
  const auto found = facts.model_digests.find(search);
  return found != facts.model_digests.end() ? Json(found->second) : Json();
}

void add_status(Json& json, const SearchResult& outcome) {
  json["status"] = name_of(outcome.status);
  json["error"] = outcome.status == Status::failed ? Json(outcome.failure) : Json();
}

std::string text_of(const Json& json) {
  return json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string summary_json(const Job& job, const JobResult& outcome, size_t search, const RunFacts& facts) {
  const SearchResult& own = outcome.searches.at(search);
  const Schema& schema = own.schema;
  Json json;
  add_status(json, own);
  json["model_type"] = name_of(job.type);
  add_subject(json, own);
  json["classes"] = schema.classes.empty() ? Json() : Json(schema.classes);
  json["positive_label"] =
      schema.task == Task::binary ? Json(schema.classes.at(schema.positive_class)) : Json();
  add_winner(json, own);
  add_advice(json, job, own);
  add_final_scores(json, own);
  json["rows"] = {{"train", own.rows.train},
                  {"test", own.rows.test},
                  {"validation", own.rows.validation},
                  {"left_out", own.rows.left_out}};
  json["n_features"] = outcome.load.features;
  json["model_digest"] = digest_json(facts, search);
  json["trees_grown"] = own.trees_grown;
  add_run(json, outcome, facts, warnings_for(own.name, facts.warnings));
  return text_of(json);
}

std::string overall_summary_json(const Job& job, const JobResult& outcome,
                                 std::span<const std::string> folders, const RunFacts& facts) {
  Json searches = Json::array();
  for (size_t search = 0; search < folders.size(); ++search) {
    const SearchResult& own = outcome.searches.at(search);
    Json entry = {{"folder", folders[search]}};
    add_status(entry, own);
    add_subject(entry, own);
    add_winner(entry, own);
    entry["test_scores"] = own.final_scores ? scores_json(own.final_scores->test) : Json();
    entry["model_digest"] = digest_json(facts, search);
    searches.push_back(std::move(entry));
  }
  Json json;
  json["status"] = name_of(outcome.status());
  json["model_type"] = name_of(job.type);
  json["searches"] = std::move(searches);
  json["n_features"] = outcome.load.features;
  json["trees_grown"] = outcome.trees_grown();
  add_run(json, outcome, facts, facts.warnings);
  return text_of(json);
}

}  // namespace coppice
