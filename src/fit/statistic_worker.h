// A worker's twin, on a copy of the rows that has one fit's category statistics.
#pragma once

#include "fit/batch.h"

namespace coppice {

class StatisticWorker {
 public:
  // Collective. Only the labels of `trained` enter the statistics.
  StatisticWorker(const Worker& plain, const Params& params, std::span<const uint8_t> trained)
      : rows_(plain.pool.table().with_statistics(plain.workspace.comm(), plain.workspace.plan().threads,
                                                 plain.pool.context().job, params, trained)),
        pool_(plain.pool.context(), plain.pool.table(), plain.pool.plan(), rows_->rows),
        workspace_(pool_.context().device, rows_->slab, plain.workspace.comm(), plain.workspace.plan()),
        worker_{pool_, workspace_, plain.queue, plain.number, plain.batch_size, plain.is_main_thread} {}

  const Worker& worker() const { return worker_; }

 private:
  std::unique_ptr<StatisticRows> rows_;
  WorkspacePool pool_;
  Workspace workspace_;
  Worker worker_;
};

}  // namespace coppice
