// A plan as the console shows it.
#include <fmt/core.h>

#include <algorithm>

#include "output/console/wording.h"
#include "plan/plan.h"

namespace coppice {
namespace {

constexpr size_t most_reader_lines = 16;

std::string table_line(const JobPlan& plan) {
  std::string text =
      fmt::format("{}{} of {}; {}", plan.rows_are_estimated ? "About " : "", count_text(plan.rows, "row"),
                  count_text(plan.features, "feature"), name_of(plan.task));
  if (plan.task == Task::multiclass) text += fmt::format(", with {} classes", plan.classes);
  if (plan.validation_rows > 0) text += "; " + count_text(plan.validation_rows, "validation row");
  if (plan.test_rows > 0) text += "; " + count_text(plan.test_rows, "test row");
  if (plan.rows_are_estimated)
    text += "\nThe SQL step ran on the first file, and the rest is estimated by size.";
  return text + "\n";
}

std::string readers_text(const std::vector<PlannedReader>& readers) {
  if (readers.empty()) return "";
  TextTable table = {{"rank", "files", "rows"}};
  for (size_t rank = 0; rank < std::min(readers.size(), most_reader_lines); ++rank) {
    const std::vector<std::string>& files = readers[rank].files;
    std::string names = files.empty() ? "none" : files.front();
    if (files.size() > 1) names += fmt::format(" ... {} ({})", files.back(), files.size());
    table.push_back({std::to_string(rank), names, count_text(readers[rank].rows)});
  }
  std::string text = "\nWho reads data.train; its rows are evened out afterwards\n" + table_text(table, 2);
  if (readers.size() > most_reader_lines) {
    text += fmt::format("  and {} more; --json lists all\n", readers.size() - most_reader_lines);
  }
  return text;
}

std::string work_text(const Job& job, const JobPlan& plan) {
  std::string text = "\nWork\n  ";
  if (plan.statistics > 0)
    text += fmt::format("{} of categories, with up to {} in their tables\n  ",
                        count_text(plan.statistics, "statistic"), count_text(plan.statistic_keys, "key"));
  if (plan.searches > 1) text += fmt::format("{} searches, each of ", count_text(plan.searches));
  if (job.is_auto()) return text + trials_text(*job.search) + "\n";
  text += job.search ? fmt::format("{} on {}", count_text(plan.candidates, "candidate"),
                                   count_text(plan.folds, "fold"))
                     : "one fit";
  return text + fmt::format("\n  {} and up to {}{}\n", count_text(plan.work.fits, "fit"),
                            count_text(plan.work.trees, "tree"), job.search ? ", after sharing" : "");
}

std::string memory_text(const JobPlan& plan) {
  const Footprint& footprint = plan.footprint;
  const Hardware& hardware = plan.hardware;
  const TextTable table = {{"", "expected", "least", "limit"},
                           {"Host", bytes_text(footprint.host_bytes), bytes_text(footprint.least_host_bytes),
                            bytes_text(hardware.host_bytes)},
                           {hardware.gpu ? "GPU" : "GPU, if one were used", bytes_text(footprint.gpu_bytes),
                            bytes_text(footprint.least_gpu_bytes),
                            hardware.gpu_bytes ? bytes_text(*hardware.gpu_bytes) : "unknown"}};
  std::string text = fmt::format(
      "\nMemory on each of {}{}, whose {} take {} as a {} table\n{}", count_text(plan.ranks, "rank"),
      plan.team_ranks < plan.ranks ? fmt::format(" in teams of {}", plan.team_ranks) : "",
      count_text(footprint.rows, "row"), bytes_text(footprint.table_bytes), plan.sparse ? "sparse" : "dense",
      table_text(table, 1));
  if (!plan.shortage.empty()) return text + fmt::format("\n`run` would refuse this: {}.\n", plan.shortage);
  text +=
      fmt::format("  It fits on {} or more.\n", count_text(plan.fewest_ranks.value_or(plan.ranks), "rank"));
  if (plan.ranks == 1) return text + "\nGive --ranks N to plan for more ranks, and for teams.\n";
  return text + fmt::format("\nRecommended: run.ranks_per_fit: {}, as {}.\n", plan.recommended_team,
                            plan.team_reason);
}

}  // namespace

std::string plan_text(const Job& job, const JobPlan& plan) {
  return table_line(plan) + columns_text(plan.columns) + readers_text(plan.readers) + work_text(job, plan) +
         memory_text(plan);
}

}  // namespace coppice
