#include "report/score_tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/atomic_file.h"
#include "report/csv.h"

namespace coppice {
namespace {

constexpr size_t piece_bytes = 1 << 20;

// Lines are built with a comma after every cell.
void end_line(std::string& text) { text.back() = '\n'; }

void append_numbers(std::string& line, std::span<const double> values) {
  for (const double value : values) {
    append_number(line, value);
    line += ',';
  }
}

void append_spread(std::string& line, std::span<const double> values) {
  const Spread spread = spread_of(values);
  append_numbers(line, std::array{spread.mean, spread.deviation});
}

// In the order that the candidates first use them, which for a list of grids is not the sorted one.
std::vector<std::string> parameter_columns(const Job& job) {
  const size_t count = job.grid_names().size();
  std::vector<std::string> names;
  for (int64_t index = 0; index < job.candidate_count() && names.size() < count; ++index) {
    const Candidate candidate = job.candidate(index);
    for (const GridValue& value : candidate.grid_values) {
      if (std::ranges::find(names, value.name) == names.end()) names.push_back(value.name);
    }
  }
  return names;
}

std::string score_columns(std::string_view side, std::string_view name, int folds) {
  std::string columns;
  for (int fold = 0; fold < folds; ++fold) columns += fmt::format("split{}_{}_{},", fold, side, name);
  return columns + fmt::format("mean_{0}_{1},std_{0}_{1},", side, name);
}

std::string cv_header(const SearchSpec& spec, const SearchResults& results,
                      const std::vector<std::string>& parameters) {
  std::string header = "mean_fit_time,std_fit_time,mean_score_time,std_score_time,";
  for (const std::string& name : parameters) header += fmt::format("param_{},", name);
  header += "params,";
  for (const Scorer scorer : results.scorers) {
    const std::string_view name = spec.scoring_is_list ? name_of(scorer) : "score";
    header += score_columns("test", name, results.folds) + fmt::format("rank_test_{},", name);
    if (spec.return_train_score) header += score_columns("train", name, results.folds);
  }
  end_line(header);
  return header;
}

void append_parameters(std::string& line, const Candidate& candidate,
                       const std::vector<std::string>& columns) {
  for (const std::string& name : columns) {
    const auto value = std::ranges::find(candidate.grid_values, name, &GridValue::name);
    if (value != candidate.grid_values.end()) line += text_cell(value->text);
    line += ',';
  }
  std::string dictionary;
  for (const GridValue& value : candidate.grid_values) {
    dictionary += fmt::format("{}'{}': {}", dictionary.empty() ? "" : ", ", value.name, value.python);
  }
  line += text_cell("{" + dictionary + "}");
  line += ',';
}

}  // namespace

void write_cv_results(const std::filesystem::path& path, const Job& job, const SearchResults& results) {
  const SearchSpec& spec = job.search.value();
  const std::vector<std::string> parameters = parameter_columns(job);
  std::vector<std::vector<int64_t>> ranks(results.scorers.size());
  for (size_t scorer = 0; scorer < ranks.size(); ++scorer) ranks[scorer] = results.ranks(scorer);

  AtomicFile file(path);
  std::string text = cv_header(spec, results, parameters);
  for (int64_t index = 0; index < std::ssize(results.candidates); ++index) {
    append_spread(text, results.candidates[index].fit_seconds);
    append_spread(text, results.candidates[index].score_seconds);
    append_parameters(text, job.candidate(index), parameters);
    for (size_t scorer = 0; scorer < ranks.size(); ++scorer) {
      append_numbers(text, results.test_scores(index, scorer));
      append_spread(text, results.test_scores(index, scorer));
      text += fmt::format("{},", ranks[scorer][index]);
      if (!spec.return_train_score) continue;
      append_numbers(text, results.train_scores(index, scorer));
      append_spread(text, results.train_scores(index, scorer));
    }
    end_line(text);
    if (text.size() >= piece_bytes) {
      file.write(text);
      text.clear();
    }
  }
  file.write(text);
  file.commit();
}

void write_history(const std::filesystem::path& path, const History& history) {
  const bool validated = !history.validation.empty();
  std::string text = "round,";
  for (const EvalMetric metric : history.metrics) text += fmt::format("train_{},", name_of(metric));
  if (validated) {
    for (const EvalMetric metric : history.metrics) text += fmt::format("validation_{},", name_of(metric));
  }
  end_line(text);
  for (size_t round = 0; round < history.train.size(); ++round) {
    text += fmt::format("{},", round + 1);
    append_numbers(text, history.train[round]);
    if (validated) append_numbers(text, history.validation.at(round));
    end_line(text);
  }
  write_atomically(path, text);
}

}  // namespace coppice
