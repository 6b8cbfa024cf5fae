// A plan for scripts.
#include <nlohmann/json.hpp>

#include "plan/plan.h"

namespace coppice {

std::string plan_json(const JobPlan& plan, const std::vector<std::string>& warnings) {
  using Json = nlohmann::ordered_json;
  Json columns = Json::array();
  for (const DescribedColumn& column : plan.columns) {
    columns.push_back({{"name", column.name}, {"type", column.type}, {"role", column.role}});
  }
  Json readers = Json::array();
  for (const PlannedReader& reader : plan.readers) {
    readers.push_back({{"rank", readers.size()}, {"rows", reader.rows}, {"files", reader.files}});
  }
  const Json json = {{"task", name_of(plan.task)},
                     {"rows", plan.rows},
                     {"rows_are_estimated", plan.rows_are_estimated},
                     {"validation_rows", plan.validation_rows},
                     {"test_rows", plan.test_rows},
                     {"n_features", plan.features},
                     {"searches", plan.searches},
                     {"statistics", plan.statistics},
                     {"statistic_keys", plan.statistic_keys},
                     {"candidates", plan.candidates},
                     {"folds", plan.folds},
                     {"fits", plan.work.fits},
                     {"trees", plan.work.trees},
                     {"ranks", plan.ranks},
                     {"ranks_per_fit", plan.team_ranks},
                     {"device", plan.hardware.gpu ? "cuda" : "cpu"},
                     {"memory_bytes_per_rank", plan.footprint.host_bytes},
                     {"gpu_memory_bytes_per_rank", plan.footprint.gpu_bytes},
                     {"memory_limit_bytes", plan.hardware.host_bytes},
                     {"fits_in_memory", plan.shortage.empty()},
                     {"min_ranks", plan.fewest_ranks ? Json(*plan.fewest_ranks) : Json()},
                     {"recommended_ranks_per_fit", plan.recommended_team},
                     {"recommendation", plan.team_reason},
                     {"columns", columns},
                     {"readers", readers},
                     {"warnings", warnings}};
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace coppice
