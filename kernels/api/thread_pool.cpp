// The helpers that a thread keeps for its regions. There is no barrier: a region waits only for helpers that
// have taken an item, so one that has lost its core to another process holds nobody up.
#include <pthread.h>

#include <atomic>
#include <chrono>
#include <deque>
#include <exception>
#include <memory>
#include <thread>
#include <utility>

#include "kernels/api/parallel.h"

namespace coppice {
namespace {

// Most waits are shorter than a sleep and its wake-up. A longer spin would take time from those it waits for.
void await_change(const std::atomic<int>& word, int old) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (word == old) {
    if (std::chrono::steady_clock::now() > end) word.wait(old);
  }
}

thread_local bool is_in_item = false;  // of a region that does not nest

struct Board {
  static constexpr int open = 1 << 30;

  alignas(128) std::atomic<int> postings = 0;
  std::atomic<bool> is_abandoned = false;
  alignas(128) std::atomic<int> door = 0;  // `open`, plus the helpers inside
  alignas(128) std::atomic<int64_t> next_item = 0;
  alignas(128) Region region;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;

  void work_from(int64_t item, int worker) {
    is_in_item = !region.nests;
    try {
      for (; item < region.items && !failed; item = next_item++) region.call(region.work, item, worker);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
    is_in_item = false;
  }

  void help(int worker) {
    for (int seen = postings; !is_abandoned; seen = postings) {
      if ((door++ & open) != 0 && worker < region.threads) work_from(next_item++, worker);
      if (--door == 0) door.notify_one();
      if (!is_abandoned) await_change(postings, seen);
    }
  }

  void post() {
    ++postings;
    postings.notify_all();
  }
};

// The helpers are never joined, so that the child of a fork, which has none of them, can start anew.
class Pool {
 public:
  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() {
    board_->is_abandoned = true;
    board_->post();
  }

  std::exception_ptr run(const Region& region) {
    for (; threads_ < std::min<int64_t>(region.threads, region.items); ++threads_)
      std::thread(&Board::help, board_, threads_).detach();
    Board& board = *board_;
    board.region = region;
    board.next_item = 1;
    board.failed = false;
    board.door += Board::open;
    board.post();
    board.work_from(0, 0);
    for (int inside = board.door -= Board::open; inside != 0; inside = board.door)
      await_change(board.door, inside);
    return std::exchange(board.failure, nullptr);
  }

 private:
  std::shared_ptr<Board> board_ = std::make_shared<Board>();
  int threads_ = 1;
};

}  // namespace

void run_region(const Region& region) {
  if (is_in_item) {
    for (int64_t item = 0; item < region.items; ++item) region.call(region.work, item, 0);
    return;
  }
  thread_local std::deque<Pool> pools;  // one for each depth of nesting
  thread_local size_t depth = 0;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] {
    if (depth == 0) pools.clear();
  });
  if (pools.size() == depth) pools.emplace_back();
  struct Deeper {
    ~Deeper() { --depth; }
  } const deeper;
  if (const std::exception_ptr failure = pools[depth++].run(region)) std::rethrow_exception(failure);
}

}  // namespace coppice
