#include "grid.h"

#include <algorithm>
#include <array>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <numeric>
#include <vector>

#include "common.h"

dim3 threadIdx;
dim3 blockIdx;
dim3 blockDim;
dim3 gridDim;

namespace coppice::cuda {
alignas(64) thread_local int64_t shared_memory[emulation::most_shared_bytes / sizeof(int64_t)];
}

namespace coppice::emulation {
namespace {

using boost::context::fiber;

constexpr unsigned warp_size = 32;
constexpr unsigned most_threads = 1024;
constexpr size_t stack_bytes = size_t{256} << 10U;

enum class State { at_warp_barrier, at_block_barrier, finished };

struct Thread {
  fiber self;
  fiber scheduler;
  State state = State::finished;
  unsigned exchanges = 0;
};

// Exchanges alternate between two sets of words, as a thread may bring its next before others have read its
// last.
using WarpWords = std::array<std::array<uint64_t, warp_size>, 2>;

// A warp runs as far as it can before the next one starts, which is what shows up a missing block barrier.
class Block {
 public:
  void run(const Launch& launch) {
    launch_ = &launch;
    for (unsigned index = 0; index < launch.threads; ++index) start(threads_[index]);
    std::vector<unsigned> warps(launch.threads / warp_size);
    std::iota(warps.begin(), warps.end(), 0);
    do {
      std::ranges::shuffle(warps, chance());
      for (const unsigned warp : warps) run_warp(warp);
    } while (all_wait(std::span(threads_).first(launch.threads), State::at_block_barrier));
  }

  void pause(State state) {
    Thread& me = threads_[threadIdx.x];
    me.state = state;
    me.scheduler = std::move(me.scheduler).resume();
  }

  const uint64_t* exchange(uint64_t word) {
    auto& words = words_[threadIdx.x / warp_size][threads_[threadIdx.x].exchanges++ % 2];
    words[my_lane()] = word;
    pause(State::at_warp_barrier);
    return words.data();
  }

 private:
  // A fiber serves the same thread of block after block.
  void start(Thread& thread) {
    thread.exchanges = 0;
    if (thread.self) return;
    thread.self = fiber(std::allocator_arg, boost::context::protected_fixedsize_stack(stack_bytes),
                        [this, &thread](fiber&& scheduler) -> fiber {
                          thread.scheduler = std::move(scheduler);
                          while (true) {
                            launch_->run_thread();
                            pause(State::finished);
                          }
                        });
  }

  void run_warp(unsigned warp) {
    do {
      const unsigned stride = chance()() | 1U;  // odd, so it visits every lane
      const unsigned first = chance()();
      for (unsigned i = 0; i < warp_size; ++i) {
        threadIdx.x = warp * warp_size + (first + i * stride) % warp_size;
        Thread& thread = threads_[threadIdx.x];
        thread.self = std::move(thread.self).resume();
      }
    } while (all_wait(std::span(threads_).subspan(warp * warp_size, warp_size), State::at_warp_barrier));
  }

  // Whether the threads all wait at that barrier. It is an error if only some do.
  static bool all_wait(std::span<const Thread> threads, State barrier) {
    size_t waiting = 0;
    for (const Thread& thread : threads) waiting += thread.state == barrier ? 1 : 0;
    require(waiting == 0 || waiting == threads.size(), "only some threads came to a barrier or a shuffle");
    return waiting > 0;
  }

  const Launch* launch_ = nullptr;
  std::array<Thread, most_threads> threads_;
  std::array<WarpWords, most_threads / warp_size> words_{};
};

// Never destroyed: that would unwind the fibers, under a sanitizer that does not know their stacks.
Block& block() {
  static auto* const instance = new Block;
  return *instance;
}

}  // namespace

void run_grid(const Launch& launch) {
  require(launch.threads % warp_size == 0, "a block has a partial warp");
  gridDim.x = launch.blocks;
  blockDim.x = launch.threads;
  auto* shared = reinterpret_cast<std::byte*>(cuda::shared_memory);
  __asan_poison_memory_region(shared + launch.shared_bytes, most_shared_bytes - launch.shared_bytes);
  std::vector<unsigned> blocks(launch.blocks);
  std::iota(blocks.begin(), blocks.end(), 0);
  std::ranges::shuffle(blocks, chance());
  for (const unsigned index : blocks) {
    blockIdx.x = index;
    std::memset(shared, poison_byte, launch.shared_bytes);
    block().run(launch);
  }
  __asan_unpoison_memory_region(shared, most_shared_bytes);
}

const uint64_t* exchange_in_warp(unsigned mask, uint64_t word) {
  require(mask == ~0U, "only whole warps are emulated");
  return block().exchange(word);
}

}  // namespace coppice::emulation

void __syncthreads() { coppice::emulation::block().pause(coppice::emulation::State::at_block_barrier); }

unsigned __ballot_sync(unsigned mask, bool vote) {
  const uint64_t* votes = coppice::emulation::exchange_in_warp(mask, vote ? 1 : 0);
  unsigned bits = 0;
  for (unsigned lane = 0; lane < coppice::emulation::warp_size; ++lane)
    bits |= static_cast<unsigned>(votes[lane]) << lane;
  return bits;
}
