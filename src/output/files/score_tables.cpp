#include "output/files/score_tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "base/atomic_file.h"
#include "io/write/csv.h"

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
std::vector<std::string> parameter_columns(const Job& job, const CvResults& results) {
  const size_t count = varied_names(job).size();
  std::vector<std::string> names;
  for (int64_t index = 0; index < results.size() && names.size() < count; ++index) {
    const Candidate candidate = results.candidate(index);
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

bool stops_early(const CvResults& results) {
  for (int64_t index = 0; index < results.size(); ++index) {
    if (results.candidate(index).params.early_stopping_rounds > 0) return true;
  }
  return false;
}

class CvTable {
 public:
  CvTable(const Job& job, const CvResults& results)
      : spec_(job.search.value()),
        results_(results),
        parameters_(parameter_columns(job, results)),
        has_rounds_(stops_early(results)),
        has_errors_(!results.failed().empty()) {
    for (size_t scorer = 0; scorer < results.scorers().size(); ++scorer)
      ranks_.push_back(results.ranks(scorer));
  }

  std::string header() const {
    std::string header = "mean_fit_time,std_fit_time,mean_score_time,std_score_time,";
    for (const std::string& name : parameters_) header += fmt::format("param_{},", name);
    header += "params,";
    for (const Scorer scorer : results_.scorers()) {
      const std::string name = spec_.scoring_is_list ? name_of(scorer) : "score";
      header += score_columns("test", name, results_.folds()) + fmt::format("rank_test_{},", name);
      if (spec_.return_train_score) header += score_columns("train", name, results_.folds());
    }
    if (!results_.rungs().empty()) header += "iter,n_resources,";
    for (int fold = 0; has_rounds_ && fold < results_.folds(); ++fold)
      header += fmt::format("split{}_rounds,", fold);
    if (has_rounds_) header += "mean_rounds,";
    if (has_errors_) header += "error,";
    end_line(header);
    return header;
  }

  void append_row(std::string& text, int64_t index) const {
    const bool is_finished = results_.is_finished(index);
    const auto append_folds = [&](std::span<const double> values) {
      if (is_finished) append_numbers(text, values);
      if (!is_finished) text.append(values.size(), ',');
      append_spread(text, values);
    };
    append_spread(text, results_.fit_seconds(index));
    append_spread(text, results_.score_seconds(index));
    append_parameters(text, results_.candidate(index));
    for (size_t scorer = 0; scorer < ranks_.size(); ++scorer) {
      append_folds(results_.test_scores(index, scorer));
      text += is_finished ? fmt::format("{},", ranks_[scorer][index]) : ",";
      if (spec_.return_train_score) append_folds(results_.train_scores(index, scorer));
    }
    if (const std::optional<int> trees = results_.rung_trees(index))
      text += fmt::format("{},{},", results_.rung(index), *trees);
    if (has_rounds_) {
      for (const double rounds : results_.rounds(index))
        text += is_finished ? fmt::format("{:.0f},", rounds) : ",";
      append_numbers(text, std::array{spread_of(results_.rounds(index)).mean});
    }
    if (has_errors_) text += text_cell(is_finished ? results_.failure(index) : "") + ',';
    end_line(text);
  }

 private:
  void append_parameters(std::string& line, const Candidate& candidate) const {
    for (const std::string& name : parameters_) {
      const auto value = std::ranges::find(candidate.grid_values, name, &GridValue::name);
      if (value != candidate.grid_values.end()) line += text_cell(value->text);
      line += ',';
    }
    line += text_cell(params_text(candidate));
    line += ',';
  }

  const SearchSpec& spec_;
  const CvResults& results_;
  std::vector<std::string> parameters_;
  bool has_rounds_;
  bool has_errors_;
  std::vector<std::vector<int64_t>> ranks_;  // by scorer
};

}  // namespace

std::string params_text(const Candidate& candidate) {
  std::string entries;
  for (const GridValue& value : candidate.grid_values)
    entries += fmt::format("{}'{}': {}", entries.empty() ? "" : ", ", value.name, value.python);
  return "{" + entries + "}";
}

void write_cv_results(const std::filesystem::path& path, const Job& job, const CvResults& results) {
  const CvTable table(job, results);
  AtomicFile file(path);
  std::string text = table.header();
  for (int64_t index = 0; index < results.size(); ++index) {
    table.append_row(text, index);
    if (text.size() >= piece_bytes) {
      file.write(text);
      text.clear();
    }
  }
  file.write(text);
  file.commit();
}

std::vector<Scorer> test_scorers(const JobResult& outcome) {
  std::vector<Scorer> scorers;
  for (const SearchResult& search : outcome.searches) {
    if (!search.final_scores) continue;
    for (const auto& [scorer, value] : search.final_scores->test) {
      if (std::ranges::find(scorers, scorer) == scorers.end()) scorers.push_back(scorer);
    }
  }
  return scorers;
}

double test_score(const SearchResult& outcome, Scorer scorer) {
  if (outcome.final_scores) {
    for (const auto& [own, value] : outcome.final_scores->test) {
      if (own == scorer) return value;
    }
  }
  return std::numeric_limits<double>::quiet_NaN();
}

void write_searches(const std::filesystem::path& path, const JobResult& outcome,
                    std::span<const std::string> folders) {
  const std::vector<Scorer> scorers = test_scorers(outcome);
  std::string text = "folder,label,value,status,train_rows,scoring,best_score,best_params,";
  for (const Scorer scorer : scorers) text += fmt::format("test_{},", name_of(scorer));
  end_line(text);
  for (size_t search = 0; search < folders.size(); ++search) {
    const SearchResult& own = outcome.searches.at(search);
    text += fmt::format("{},{},{},{},{},{},", folders[search], text_cell(own.schema.label_name),
                        own.schema.subset ? text_cell(own.schema.subset->value) : "", name_of(own.status),
                        own.rows.train, own.cv ? name_of(own.cv->scorers().at(0)) : "");
    if (const std::optional<int64_t> winner = own.winner()) {
      append_numbers(text, std::array{own.best_score()});
      text += text_cell(params_text(own.cv->candidate(*winner))) + ',';
    } else {
      text += ",,";
    }
    for (const Scorer scorer : scorers) append_numbers(text, std::array{test_score(own, scorer)});
    end_line(text);
  }
  write_atomically(path, text);
}

void write_importance(const std::filesystem::path& path, const Schema& schema,
                      const Explanation& explanation) {
  std::string text = "feature,total_gain,splits,total_cover,mean_abs_shap\n";
  for (size_t feature = 0; feature < schema.feature_names.size(); ++feature) {
    const FeatureUse& use = explanation.uses.at(feature);
    text += text_cell(schema.feature_names[feature]) + ",";
    append_numbers(text, std::array{use.total_gain});
    text += fmt::format("{},", use.splits);
    append_numbers(text, std::array{use.total_cover, explanation.mean_abs_shap.at(feature)});
    end_line(text);
  }
  write_atomically(path, text);
}

void write_history(const std::filesystem::path& path, const History& history) {
  const bool validated = !history.validation.empty();
  std::string text = "round,";
  for (const std::string_view metric : history.metrics) text += fmt::format("train_{},", metric);
  if (validated) {
    for (const std::string_view metric : history.metrics) text += fmt::format("validation_{},", metric);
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
