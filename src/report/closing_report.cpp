#include "report/closing_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.h"
#include "report/wording.h"

namespace coppice {
namespace {

std::vector<int64_t> best_first(const std::vector<int64_t>& ranks, int64_t most) {
  std::vector<int64_t> order(ranks.size());
  std::iota(order.begin(), order.end(), 0);
  const auto shown = order.begin() + std::min(most, std::ssize(order));
  std::ranges::partial_sort(order, shown, {}, [&](int64_t index) { return std::pair(ranks[index], index); });
  order.erase(shown, order.end());
  return order;
}

std::string top_candidates(const Job& job, const SearchResults& search) {
  constexpr int64_t most_shown = 5;
  const std::vector<int64_t> ranks = search.ranks(0);
  const std::vector<int64_t> top = best_first(ranks, most_shown);
  const std::vector<std::string> names = job.grid_names();
  const double best = spread_of(search.test_scores(search.best_index, 0)).mean;

  TextTable table = {{"rank", "mean", "std"}};
  table[0].insert(table[0].end(), names.begin(), names.end());
  for (const int64_t index : top) {
    const Spread score = spread_of(search.test_scores(index, 0));
    std::vector row = {std::to_string(ranks[index]), score_text(score.mean, best),
                       score_text(score.deviation, best)};
    const Candidate candidate = job.candidate(index);
    for (const std::string& name : names) {
      const auto value = std::ranges::find(candidate.grid_values, name, &GridValue::name);
      row.push_back(
          value == candidate.grid_values.end() ? "-" : (value->text.empty() ? value->python : value->text));
    }
    table.push_back(std::move(row));
  }
  const std::string all = count_text(std::ssize(ranks), "candidate");
  return fmt::format("\n{}, by {} over {} folds\n{}",
                     top.size() < ranks.size() ? fmt::format("Top {} of {}", top.size(), all) : all,
                     name_of(search.scorers.at(0)), search.folds, table_text(table, 0));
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

std::string final_fit_sections(const Outcome& outcome, const FinalFit& fit) {
  std::string text;
  if (fit.oob_score) {
    text += fmt::format("\nOut-of-bag {}: {}\n", name_of(default_scorer(outcome.schema.task)),
                        score_text(*fit.oob_score));
  }
  text += scores_section("Validation", outcome.rows.validation, fit.validation_scores);
  text += scores_section("Test", outcome.rows.test, fit.test_scores);
  if (fit.report) text += classes_section(*fit.report, outcome.schema.classes);
  return text;
}

std::string time_section(const Outcome& outcome, const RunFacts& facts) {
  TextTable table;
  const auto add = [&](const char* name, double seconds) {
    const double share = facts.total_seconds > 0 ? seconds / facts.total_seconds : 0;
    table.push_back({name, fmt::format("{:.2f} s", seconds), fmt::format("{:.0f}%", 100 * share)});
  };
  const PhaseSeconds& phase = outcome.seconds;
  add("Read", phase.read);
  add("Bin", phase.bin);
  if (outcome.search) add("Search", phase.search);
  if (outcome.final_fit) add(outcome.search ? "Refit" : "Fit", phase.refit);
  add("Write", facts.write_seconds);
  const double timed = phase.read + phase.bin + phase.search + phase.refit + facts.write_seconds;
  add("Rest", std::max(0.0, facts.total_seconds - timed));
  add("Total", facts.total_seconds);

  const int64_t peak = std::ranges::max(facts.ranks, {}, &RankFacts::peak_memory_bytes).peak_memory_bytes;
  std::string text =
      fmt::format("\nTime, for {}\n{}", count_text(outcome.trees_grown, "tree"), table_text(table, 1));
  if (facts.ranks.size() > 1) {
    const Traffic traffic = facts.traffic();
    text += fmt::format("Of that, rank 0 spent {:.2f} s communicating or waiting; the ranks sent {}.\n",
                        traffic.seconds, bytes_text(traffic.bytes));
  }
  return text +
         fmt::format("Peak memory was {}{}.\n", bytes_text(peak), facts.ranks.size() > 1 ? " on a rank" : "");
}

}  // namespace

std::string closing_report(const Job& job, const Outcome& outcome, const RunFacts& facts) {
  std::string text;
  if (outcome.search) text += top_candidates(job, *outcome.search);
  if (outcome.final_fit) text += final_fit_sections(outcome, *outcome.final_fit);
  return text + time_section(outcome, facts);
}

}  // namespace coppice
