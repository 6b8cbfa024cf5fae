#include "table/table_pass.h"

#include <array>
#include <atomic>
#include <new>

#include "base/error.h"
#include "base/stopwatch.h"
#include "io/source/memory_limit.h"
#include "kernels/api/parallel.h"

namespace coppice {
namespace {

constexpr double round_seconds = 2;
constexpr int64_t blocks_per_thread = 8;  // at least, so that threads finish together

class Lanes {
 public:
  Lanes(const Reading& reading, const Table& table, const TablePass& pass)
      : reading_(reading), table_(table), pass_(pass), lanes_(reading.threads) {
    for (const RowRange rows : pass.rows) rows_ += rows.size();
    // Small blocks are taken together, since a label's chunks are often far longer than the features'.
    const int64_t min_rows = std::min(pass.step_rows, divide_up(rows_, reading.threads * blocks_per_thread));
    for (const RowRange rows : pass.rows) {
      for (const RowRange block : table.blocks(rows, min_rows)) {
        const std::vector<RowRange> parts =
            table.comes_in_pieces(block.begin) ? table.blocks(block) : std::vector{block};
        blocks_.insert(blocks_.end(), parts.begin(), parts.end());
      }
    }
  }

  int64_t rows() const { return rows_; }
  int64_t rows_read() const { return rows_read_; }

  void run_round() {
    const Stopwatch stopwatch;
    std::atomic<bool> failed = false;
    parallel_for(static_cast<int>(lanes_.size()), std::ssize(lanes_), [&](int64_t index, int /*worker*/) {
      try {
        for (int64_t rows = 0; rows < pass_.round_rows && !failed && !is_urgent(reading_.stop_cause());) {
          const RowRange step = next_step(lanes_[index]);
          if (step.size() == 0) break;
          pass_.take_step(step, lanes_[index].buffers, static_cast<int>(index));
          require_room(reading_, 0, pass_.stage.empty() ? "reading a sample" : pass_.stage, pass_.remedy);
          rows += step.size();
          rows_read_ += step.size();
          if (stopwatch.seconds() > round_seconds) break;
        }
      } catch (...) {
        failed = true;
        throw;
      }
    });
  }

 private:
  // A piece stays with its lane, whose buffers know where it stopped.
  struct alignas(64) Lane {
    RowRange rest;
    ReadBuffers buffers;
  };

  RowRange next_step(Lane& lane) {
    if (lane.rest.size() == 0) {
      const size_t block = next_block_++;
      if (block >= blocks_.size()) return {};
      lane.rest = blocks_[block];
    }
    RowRange step = lane.rest;
    if (table_.comes_in_pieces(step.begin)) step.end = std::min(step.end, step.begin + pass_.step_rows);
    lane.rest.begin = step.end;
    return step;
  }

  const Reading& reading_;
  const Table& table_;
  const TablePass& pass_;
  std::vector<Lane> lanes_;
  std::vector<RowRange> blocks_;
  int64_t rows_ = 0;
  std::atomic<size_t> next_block_ = 0;
  std::atomic<int64_t> rows_read_ = 0;
};

}  // namespace

void run_pass(const Reading& reading, const Table& table, const TablePass& pass) {
  Lanes lanes(reading, table, pass);
  if (!pass.stage.empty()) reading.progress(pass.stage, 0);
  for (bool done = false; !done;) {
    agree_on_memory_too(reading.comm, [&] { lanes.run_round(); });
    pass.end_round();
    end_if_stopped(reading.comm, reading.stop_cause(),
                   "while the data was being read; run the job again to go on");
    std::array counts = {lanes.rows_read(), lanes.rows()};
    reading.comm.sum(std::span<int64_t>(counts));
    const auto [read, all] = counts;
    done = read == all;
    if (pass.stage.empty()) continue;
    reading.progress(pass.stage, done ? 1 : static_cast<double>(read) / static_cast<double>(all));
  }
}

void agree_on_memory_too(Comm& comm, const std::function<void()>& work) {
  comm.agree([&] {
    try {
      work();
    } catch (const std::bad_alloc&) {
      throw InputError(
          "rank {} has too little memory for its share of the rows; use more nodes, or fewer rows or "
          "features",
          comm.rank());
    }
  });
}

}  // namespace coppice
