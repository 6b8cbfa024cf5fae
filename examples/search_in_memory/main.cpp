// The even and the odd ranks each search a table in memory, on a communicator of their own.
#include <cstdio>

#include "comm/mpi/mpi_comm.h"
#include "engine/engine.h"

int main() {
  int threading = 0;
  int rank = 0;
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &threading);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  {
    std::vector<int> x(1000);
    std::vector<int> y(1000);
    for (int row = 0; row < 1000; ++row) x[row] = row % 100, y[row] = x[row] / 10 % 2;
    const auto rows = coppice::in_memory({{"rows", coppice::MemoryTable().add("x", x).add("y", y)}});
    const coppice::Job job = coppice::make_job(
        {{"data.train", "rows"}, {"model.params.n_estimators", 3}, {"search.grid.max_depth", {1, 9}}});
    coppice::Comm comm = coppice::comm_of(half);
    const coppice::JobResult result = coppice::run_search(job, rows, {.comm = &comm});
    for (const coppice::SearchResult& search : result.searches) {  // on the first rank of each half
      const int depth = search.cv->candidate(*search.winner()).params.max_depth;
      std::printf("depth %d scores %.3f\n", depth, search.cv->mean_score(*search.winner()));
    }
  }
  MPI_Finalize();
}
