#include "engine/search_checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/text.h"
#include "ensemble/boosting_setup.h"
#include "fit/early_stopping.h"

namespace coppice {
namespace {

std::string table_line(const Schema& schema, int64_t rows) {
  std::string text =
      fmt::format("{} of {}; {}", count_text(rows, "training row"),
                  count_text(std::ssize(schema.feature_names), "feature"), name_of(schema.task));
  if (schema.task == Task::binary) {
    text +=
        fmt::format(", with {} as the positive class", in_quotes(schema.classes.at(schema.positive_class)));
  } else if (schema.task == Task::multiclass) {
    text += fmt::format(", with {} classes", schema.classes.size());
  }
  return text;
}

// Of the candidates that stop early, those that watch the fewest rows and the most.
std::vector<const Params*> extreme_watchers(std::span<const FitGroup> groups) {
  const Params* fewest = nullptr;
  const Params* most = nullptr;
  for (const FitGroup& group : groups) {
    const Params& params = group.params;
    if (params.early_stopping_rounds == 0) continue;
    if (fewest == nullptr || params.validation_fraction < fewest->validation_fraction) fewest = &params;
    if (most == nullptr || params.validation_fraction > most->validation_fraction) most = &params;
  }
  if (fewest == nullptr) return {};
  return fewest == most ? std::vector{most} : std::vector{fewest, most};
}

void check_search(const JobContext& team, const BinnedTable& table, std::span<const FitGroup> groups) {
  for (const Params* params : extreme_watchers(groups)) {
    for (int fold = has_final_fit(team.job) && team.job.ensemble() == EnsembleKind::none ? all_rows : 0;
         fold < table.folds().count; ++fold)
      rows_of_fit(team.comm, team.job, table, *params, fold);
  }
  check_room(team, table, groups_with(groups, table.max_bin()));
}

// Collective.
Baseline find_baseline(Comm& comm, const BinnedTable& table) {
  const Folds& folds = table.folds();
  const auto class_weights = [&](const RowMask& rows) {
    return weight_by_class(comm, table.data().labels, weights_within(table.training(), rows),
                           table.training().classes());
  };
  const std::vector<double> trained = class_weights(folds.train);
  Baseline baseline{static_cast<int>(std::ranges::max_element(trained) - trained.begin())};
  for (int fold = 0; fold < folds.count; ++fold) {
    const std::vector<double> held_out = class_weights(folds.held_out(fold));
    baseline.accuracy +=
        held_out[baseline.commonest_class] / std::accumulate(held_out.begin(), held_out.end(), 0.0);
  }
  baseline.accuracy /= folds.count;
  return baseline;
}

// Collective.
SearchedTable describe_for_tuning(Comm& comm, const Job& job, const BinnedTable& table) {
  const TrainingRows& rows = table.training();
  const Slab& slab = rows.slab;
  const RowMask fitted = table.folds().fitted(table.folds().count - 1);
  int64_t entries = 0;
  for (int32_t row = 0; row < slab.rows; ++row)
    entries +=
        fitted[row] * (slab.sparse ? slab.row_starts[row + 1] - slab.row_starts[row] : slab.feature_count());
  const auto count = static_cast<double>(comm.sum(std::ranges::count(fitted, 1)));
  SearchedTable described{count,
                          table.folds().count,
                          rows.outputs(),
                          static_cast<double>(slab.feature_count()),
                          static_cast<double>(comm.sum(entries)) / count,
                          static_cast<double>(slab.slots())};
  Params params = job.stated_params();
  params.objective = job.objective(rows.schema.task).id;
  if (job.type == ModelType::boosting) described.hessian = first_hessians(comm, rows, params, fitted) / count;
  for (const Categories& categories : rows.schema.categories)
    described.most_categories = std::max(described.most_categories, std::ssize(categories.values));
  for (const StatisticsLevel level : {StatisticsLevel::single, StatisticsLevel::pairs})
    described.statistic_features.at(static_cast<size_t>(level)) =
        static_cast<double>(table.statistic_columns(level).features());
  return described;
}

SearchResult blank_result(const std::string& name, const BinnedTable& table) {
  const Schema& schema = table.data().schema;
  return {.name = name,
          .schema = {.label_name = schema.label_name,
                     .task = schema.task,
                     .classes = schema.classes,
                     .positive_class = schema.positive_class,
                     .subset = schema.subset,
                     .quantiles = schema.quantiles},
          .rows = table.folds().rows,
          .folds = table.folds().count};
}

}  // namespace

SearchSurvey survey_searches(const JobContext& team, BinnedTable& table, std::span<const FitGroup> groups,
                             Log& log) {
  constexpr size_t most_described = 10;
  const std::vector<std::string> names = table.data().search_names();
  SearchSurvey survey{identity_of(team.job, table.data())};
  for (size_t search = 0; search < names.size(); ++search) {
    const std::string& name = names[search];
    Log own_log([&](Log::Level level, const std::string& text) {
      if (level == Log::Level::warning) {
        log.warn(in_search(name) + text);
      } else if (search < most_described) {
        log.note(name.empty() ? text : in_quotes(name) + ": " + text);
      }
    });
    try {
      table.prepare_search(team.comm, team.job, search, own_log);
      check_search(team, table, groups);
    } catch (const InputError& error) {
      throw InputError("{}{}", in_search(name), error.what());
    }
    own_log.note(table_line(table.data().schema, table.folds().rows.train));
    survey.keys.emplace_back(team.comm, team.job, table, groups);
    survey.searches.push_back(blank_result(name, table));
    if (team.job.is_auto()) survey.searches.back().table = describe_for_tuning(team.comm, team.job, table);
    if (team.job.search && scorers_of(team.job, table.data().schema.task)[0] == Scorer::accuracy)
      survey.searches.back().baseline = find_baseline(team.comm, table);
  }
  if (names.size() > most_described)
    log.note(fmt::format("and {} more searches", names.size() - most_described));
  return survey;
}

}  // namespace coppice
