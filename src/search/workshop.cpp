#include "search/workshop.h"

#include "ensemble/boosting.h"
#include "ensemble/forest.h"

namespace coppice {

Workshop::Workshop(const JobContext& context, const BinnedTable& table, const ResourcePlan& plan)
    : type_(context.job.type),
      rows_(table.training()),
      whole_rank_(context.device, rows_.slab, context.comm, plan.whole_rank) {
  for (int thread = 0; thread < plan.separate_threads; ++thread) {
    Comm& alone = alone_.emplace_back(Comm::alone());
    of_threads_.push_back(std::make_unique<Workbench>(context.device, rows_.slab, alone, plan.one_thread));
  }
}

std::unique_ptr<Fits> Workshop::start(Workbench& bench, std::vector<FitRequest> requests) {
  if (type_ == ModelType::forest) return start_forest(bench, of_threads_, rows_, std::move(requests.at(0)));
  return start_boosting(bench, rows_, std::move(requests));
}

}  // namespace coppice
