// Links into the program in place of its thread pool, and runs it on REPLAY_CORES virtual cores.
//
// The real work is done by one thread at a time, and timed. A region's pieces are dealt to the virtual thread
// that comes free first, and groups of threads take turns, the one with the earliest clock first. The program
// sees only virtual time, so the seconds in summary.json are the model's. It knows nothing of memory
// bandwidth, or of what cores cost each other in the caches.
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <deque>
#include <semaphore>
#include <string>
#include <thread>
#include <vector>

#include "kernels/api/parallel.h"

namespace coppice {
namespace {

// In nanoseconds.
constexpr int64_t wake_cost = 2'000;  // before a helper starts, and again before its end is seen
constexpr int64_t longest_lead = 2'000'000;

int64_t real_time() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

std::atomic<int64_t> offset = 0;  // of the virtual time of the thread whose turn it is
int64_t virtual_time() { return real_time() + offset; }
void set_virtual_time(int64_t time) { offset = time - real_time(); }

struct Leader {
  int64_t time = 0;
  bool is_done = false;
  std::binary_semaphore turn{0};
};

std::deque<Leader> leaders;
thread_local Leader* own = nullptr;
thread_local bool is_in_piece = false;

Leader& earliest() {
  return *std::ranges::min_element(leaders, {},
                                   [](const Leader& one) { return std::pair(one.is_done, one.time); });
}

bool takes_turns() { return own != nullptr && !is_in_piece; }

void let_others_catch_up(int64_t pause = 0) {
  own->time = virtual_time() + pause;
  if (Leader& next = earliest(); next.time + (pause > 0 ? 0 : longest_lead) < own->time) {
    next.turn.release();
    own->turn.acquire();
  }
  set_virtual_time(own->time);
}

void run_groups(const Region& region) {
  leaders = std::deque<Leader>(region.items);
  for (Leader& leader : leaders) leader.time = virtual_time();
  const auto lead = [&](int group) {
    own = &leaders[group];
    if (group > 0) own->turn.acquire();
    set_virtual_time(own->time);
    region.call(region.work, group, group);
    own->time = virtual_time();
    own->is_done = true;
    own = nullptr;
    earliest().turn.release();
  };
  {
    std::vector<std::jthread> threads;
    for (int group = 1; group < region.items; ++group) threads.emplace_back(lead, group);
    lead(0);
  }
  set_virtual_time(std::ranges::max_element(leaders, {}, &Leader::time)->time);
}

void run_pieces(const Region& region) {
  std::vector<int64_t> free_at(std::min<int64_t>(region.threads, region.items), virtual_time() + wake_cost);
  free_at[0] -= wake_cost;
  is_in_piece = true;
  for (int64_t item = 0; item < region.items; ++item) {
    const auto worker = std::ranges::min_element(free_at);
    set_virtual_time(*worker);
    region.call(region.work, item, static_cast<int>(worker - free_at.begin()));
    *worker = virtual_time();
  }
  is_in_piece = false;
  set_virtual_time(std::ranges::max(free_at) + wake_cost);
  if (takes_turns()) let_others_catch_up();
}

}  // namespace

void run_region(const Region& region) {
  if (is_in_piece)
    return run_items(1, region.items, false, [&](int64_t item, int) { region.call(region.work, item, 0); });
  region.nests ? run_groups(region) : run_pieces(region);
}

}  // namespace coppice

std::chrono::steady_clock::time_point std::chrono::steady_clock::now() noexcept {
  return time_point(nanoseconds(coppice::virtual_time()));
}

// The linker's --wrap sends the program's calls here.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {

int __real_nanosleep(const timespec* length, timespec* left);
int __real_pthread_mutex_lock(pthread_mutex_t* mutex);

int __wrap_nanosleep(const timespec* length, timespec* left) {
  if (!coppice::takes_turns()) return __real_nanosleep(length, left);
  coppice::let_others_catch_up(length->tv_sec * 1'000'000'000 + length->tv_nsec);
  return 0;
}

int __wrap_pthread_mutex_lock(pthread_mutex_t* mutex) {
  if (!coppice::takes_turns()) return __real_pthread_mutex_lock(mutex);
  coppice::let_others_catch_up();
  while (pthread_mutex_trylock(mutex) != 0) coppice::let_others_catch_up(50 * coppice::wake_cost);
  return 0;
}

int __wrap_sched_getaffinity(pid_t /*process*/, size_t size, cpu_set_t* cpus) {
  const char* const cores = std::getenv("REPLAY_CORES");
  CPU_ZERO_S(size, cpus);
  for (int cpu = 0; cpu < std::stoi(cores != nullptr ? cores : "64"); ++cpu) CPU_SET_S(cpu, size, cpus);
  return 0;
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
