#include "output/console/closing_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.h"
#include "output/console/terminal.h"
#include "output/console/wording.h"
#include "output/files/score_tables.h"

namespace coppice {
namespace {

constexpr std::array shown_of_trials = {"category_statistics", "learning_rate", "max_depth",
                                        "max_features",        "max_leaves",    "min_samples_leaf"};

void append_values(std::vector<std::string>& row, const Candidate& candidate,
                   const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    const auto value = std::ranges::find(candidate.grid_values, name, &GridValue::name);
    row.push_back(value == candidate.grid_values.end() ? "-" : shown_text(*value));
  }
}

std::string top_candidates(const Job& job, const CvResults& search, int64_t winner) {
  constexpr int64_t most_shown = 5;
  const std::vector<int64_t> ranks = search.ranks(0);
  const std::vector<int64_t> top = best_first(ranks, most_shown);
  std::vector<std::string> names = varied_names(job);
  if (job.is_auto()) {  // all would not fit a line
    const std::vector<std::string> stated = job.grid_names();
    std::erase_if(names, [&](const std::string& name) {
      return std::ranges::count(stated, name) == 0 && std::ranges::count(shown_of_trials, name) == 0;
    });
  }
  const double best = search.mean_score(winner);
  const bool with_trees =
      !search.rungs().empty() || search.candidate(winner).params.early_stopping_rounds > 0;

  TextTable table = {{"rank", "mean", "std"}};
  if (with_trees) table[0].emplace_back(job.type == ModelType::boosting ? "rounds" : "trees");
  table[0].insert(table[0].end(), names.begin(), names.end());
  for (const int64_t index : top) {
    const Spread score = spread_of(search.test_scores(index, 0));
    std::vector row = {std::to_string(ranks[index]), score_text(score.mean, best),
                       score_text(score.deviation, best)};
    if (with_trees) row.push_back(fmt::format("{:.0f}", spread_of(search.rounds(index)).mean));
    append_values(row, search.candidate(index), names);
    table.push_back(std::move(row));
  }
  const int64_t finished = search.size() - std::ranges::count(ranks, 0);
  const std::string all = count_text(finished, finished < search.size() ? "finished candidate" : "candidate");
  return fmt::format("\n{}, by {} over {}\n{}",
                     std::ssize(top) < finished ? fmt::format("Top {} of {}", top.size(), all) : all,
                     name_of(search.scorers().at(0)), count_text(search.folds(), "fold"),
                     table_text(table, 0));
}

// Such as "max_depth 11 is the largest tried". Empty if the winner is inside the grid.
std::string edges_text(const Job& job, const Candidate& winner) {
  std::string text;
  for (const GridEdge& edge : job.edges_at(winner)) {
    text += fmt::format("{}{} {} is the {} tried", text.empty() ? "" : ", ", edge.value.name,
                        shown_text(edge.value), edge.is_largest ? "largest" : "smallest");
  }
  return text;
}

std::string advice_section(const Job& job, const SearchResult& outcome, int64_t winner) {
  constexpr size_t most_shown = 3;
  std::string text;
  if (const std::string edges = edges_text(job, outcome.cv->candidate(winner)); !edges.empty())
    text +=
        fmt::format("\nThe winner is on the edge of the grid, so a wider one may do better: {}.\n", edges);
  if (outcome.cheaper.empty()) return text;
  const std::vector<std::string> names = varied_names(job);
  TextTable table = {{"work", "mean"}};
  table[0].insert(table[0].end(), names.begin(), names.end());
  for (const CheaperCandidate& other :
       std::span(outcome.cheaper).first(std::min(most_shown, outcome.cheaper.size()))) {
    std::vector row = {fmt::format("{:.0f}%", 100 * other.relative_cost),
                       score_text(outcome.cv->mean_score(other.candidate), outcome.cv->mean_score(winner))};
    append_values(row, outcome.cv->candidate(other.candidate), names);
    table.push_back(std::move(row));
  }
  return text + "\nCheaper, and within one standard error of the winner\n" + table_text(table, 0);
}

std::string ensemble_section(const SearchResult& outcome, const EnsembleResult& ensemble) {
  TextTable table = {{"candidate", "weight", "models", "mean"}};
  for (const auto& [candidate, weight, folds] : ensemble.members)
    table.push_back({std::to_string(candidate), fmt::format("{:.2f}", weight), std::to_string(folds.size()),
                     score_text(outcome.cv->mean_score(candidate), ensemble.score)});
  return fmt::format("\nThe model is an ensemble, with an estimated {} of {}\n{}",
                     name_of(outcome.cv->scorers()[0]), score_text(ensemble.score), table_text(table, 0));
}

std::string scores_section(std::string_view side, int64_t rows, const NamedScores& scores) {
  if (scores.empty()) return "";
  TextTable table;
  for (const auto& [scorer, value] : scores)
    table.push_back({std::string(name_of(scorer)), score_text(value)});
  return fmt::format("\n{} scores, on {}\n{}", side, count_text(rows, "row"), table_text(table, 1));
}

std::string support_text(double weight) {
  return weight == std::floor(weight) && weight < 1e15 ? count_text(std::llround(weight))
                                                       : score_text(weight);
}

std::vector<std::string> class_row(const std::string& name, const ClassScores& scores) {
  return {name, score_text(scores.precision, 1), score_text(scores.recall, 1), score_text(scores.f1, 1),
          support_text(scores.support)};
}

std::string classes_section(const ClassificationReport& report, const std::vector<std::string>& classes) {
  constexpr size_t most_shown = 30;
  TextTable table = {{"class", "precision", "recall", "f1-score", "support"}};
  for (size_t k = 0; k < std::min(classes.size(), most_shown); ++k) {
    table.push_back(class_row(classes[k], report.classes.at(k)));
  }
  if (classes.size() > most_shown) table.push_back({fmt::format("({} more)", classes.size() - most_shown)});
  table.push_back(class_row("macro avg", report.macro_average));
  table.push_back(class_row("weighted avg", report.weighted_average));
  return fmt::format("\n{}", table_text(table, 1));
}

std::string final_fit_sections(const SearchResult& outcome, const FinalScores& scores) {
  std::string text;
  if (scores.best_iteration) {
    text += fmt::format("\nEarly stopping kept {}{}\n", count_text(*scores.best_iteration + 1, "round"),
                        outcome.rows.validation > 0 ? "" : ", grown again on all training rows");
  }
  if (scores.oob_score) {
    text += fmt::format("\nOut-of-bag {}: {}\n", name_of(default_scorer(outcome.schema.task)),
                        score_text(*scores.oob_score));
  }
  text += scores_section("Validation", outcome.rows.validation, scores.validation);
  text += scores_section("Test", outcome.rows.test, scores.test);
  if (scores.report) text += classes_section(*scores.report, outcome.schema.classes);
  return text;
}

std::string one_search(const Job& job, const SearchResult& outcome) {
  std::string text;
  if (const std::optional<int64_t> winner = outcome.winner()) {
    text += top_candidates(job, *outcome.cv, *winner);
    if (outcome.status != Status::stopped) text += advice_section(job, outcome, *winner);
  }
  if (outcome.ensemble) text += ensemble_section(outcome, *outcome.ensemble);
  if (outcome.final_scores && job.threshold_scorer)
    text += fmt::format("\nThe threshold that maximises {} out of fold is {:.4g}\n",
                        name_of(*job.threshold_scorer), outcome.final_scores->threshold);
  if (outcome.final_scores) text += final_fit_sections(outcome, *outcome.final_scores);
  return text;
}

std::vector<std::string> search_row(const Job& job, const SearchResult& outcome,
                                    std::span<const Scorer> scorers) {
  std::vector<std::string> row = {outcome.name, std::string(name_of(outcome.status)),
                                  count_text(outcome.rows.train)};
  if (job.search) {
    const std::optional<int64_t> winner = outcome.winner();
    row.push_back(winner ? score_text(outcome.best_score()) : "-");
    const Candidate candidate = winner ? outcome.cv->candidate(*winner) : Candidate();
    append_values(row, candidate, varied_names(job));
  }
  for (const Scorer scorer : scorers) {
    const double score = test_score(outcome, scorer);
    row.push_back(std::isnan(score) ? "-" : score_text(score));
  }
  return row;
}

std::string many_searches(const Job& job, const JobResult& outcome) {
  constexpr size_t most_shown = 40;
  constexpr size_t most_scorers = 5;
  std::vector<Scorer> scorers = test_scorers(outcome);
  scorers.resize(std::min(scorers.size(), most_scorers));
  TextTable table = {{"search", "status", "rows"}};
  if (job.search) {
    table[0].emplace_back("best score");
    std::ranges::copy(varied_names(job), std::back_inserter(table[0]));
  }
  for (const Scorer scorer : scorers) table[0].push_back(fmt::format("test {}", name_of(scorer)));

  const size_t count = outcome.searches.size();
  std::string edges;
  for (const SearchResult& search : std::span(outcome.searches).first(std::min(count, most_shown))) {
    table.push_back(search_row(job, search, scorers));
    const std::optional<int64_t> winner = search.status == Status::done ? search.winner() : std::nullopt;
    if (const std::string own = winner ? edges_text(job, search.cv->candidate(*winner)) : ""; !own.empty())
      edges += fmt::format("  {}: {}\n", printable(search.name), own);
  }
  std::string text = fmt::format("\n{} {}\n{}", count_text(static_cast<int64_t>(count)),
                                 count == 1 ? "search" : "searches", table_text(table, 2));
  if (count > most_shown) text += fmt::format("  and {} more, in searches.csv\n", count - most_shown);
  if (!edges.empty()) text += "\nWinners on the edge of the grid, where a wider one may do better\n" + edges;
  return text;
}

std::string time_section(const Job& job, const JobResult& outcome, const RunFacts& facts) {
  TextTable table;
  const auto add = [&](const char* name, double seconds) {
    const double share = facts.total_seconds > 0 ? seconds / facts.total_seconds : 0;
    table.push_back({name, fmt::format("{:.2f} s", seconds), fmt::format("{:.0f}%", 100 * share)});
  };
  const LoadReport& load = outcome.load;
  const TrainingReport& training = outcome.training;
  if (job.data.sql_per_file) add("SQL", load.sql_seconds);
  add("Read", load.read_seconds);
  add("Bin", load.bin_seconds);
  if (job.search) add("Search", training.search_seconds);
  if (training.refit_seconds > 0) add(job.search ? "Refit" : "Fit", training.refit_seconds);
  add("Write", facts.write_seconds);
  const double timed = load.sql_seconds + load.read_seconds + load.bin_seconds + training.search_seconds +
                       training.refit_seconds + facts.write_seconds;
  add("Rest", std::max(0.0, facts.total_seconds - timed));
  add("Total", facts.total_seconds);

  const int64_t peak = std::ranges::max(facts.ranks, {}, &RankFacts::peak_memory_bytes).peak_memory_bytes;
  std::string text =
      fmt::format("\nTime, for {}\n{}", count_text(outcome.trees_grown(), "tree"), table_text(table, 1));
  if (facts.ranks.size() > 1) {
    const Traffic traffic = facts.traffic();
    text += fmt::format("Of that, rank 0 spent {:.2f} s communicating or waiting; the ranks sent {}.\n",
                        traffic.seconds, bytes_text(traffic.bytes));
  }
  return text +
         fmt::format("Peak memory was {}{}.\n", bytes_text(peak), facts.ranks.size() > 1 ? " on a rank" : "");
}

}  // namespace

std::vector<int64_t> best_first(const std::vector<int64_t>& ranks, int64_t most) {
  std::vector<int64_t> order(ranks.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](int64_t index) { return ranks[index] == 0; });
  const auto shown = order.begin() + std::min(most, std::ssize(order));
  std::ranges::partial_sort(order, shown, {}, [&](int64_t index) { return std::pair(ranks[index], index); });
  order.erase(shown, order.end());
  return order;
}

const std::string& shown_text(const GridValue& value) {
  return value.text.empty() ? value.python : value.text;
}

std::string closing_report(const Job& job, const JobResult& outcome, const RunFacts& facts) {
  return (job.data.has_many_searches() ? many_searches(job, outcome)
                                       : one_search(job, outcome.searches.at(0))) +
         time_section(job, outcome, facts);
}

}  // namespace coppice
