#include "checkpoint/stop.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <limits>

#include "base/ticker.h"
#include "base/unfinished_files.h"
#include "checkpoint/slurm_clock.h"
#include "comm/session.h"

namespace coppice {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();
constexpr double longest_slurm_margin_seconds = 60;
constexpr std::array stop_signals = {SIGUSR1, SIGTERM, SIGINT};
constexpr std::array ending_signals = {SIGHUP, SIGQUIT, SIGXCPU};

std::atomic<int> held_signal = 0;
std::atomic<bool> was_interrupted = false;
std::atomic<bool> drops_output = false;
std::atomic<double> time_limit = never;  // in seconds

// On this clock.
const Stopwatch process_clock;
std::atomic<double> time_limit_at = never;
std::atomic<double> slurm_end_at = never;

void end_by_signal(int signal) {
  remove_unfinished_files();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void note_signal(int signal) {
  if (signal == SIGINT && was_interrupted.exchange(true)) end_by_signal(signal);
  held_signal = signal;
  if (drops_output) remove_unfinished_files();
}

// Collective. Rank 0 asks for all, so that neither Slurm's controller nor the nodes' clocks matter.
void watch_slurm_clock(Comm& comm, const Log& log) {
  const int64_t left = comm.max(comm.is_root() ? slurm_seconds_left().value_or(0) : 0);
  if (left <= 0) return;
  const double margin = std::min(longest_slurm_margin_seconds, static_cast<double>(left) / 4);
  slurm_end_at = process_clock.seconds() + static_cast<double>(left) - margin;
  log.note(
      fmt::format("the Slurm job ends in {}:{:02}:{:02}; coppice will save and stop {:.0f} s before that",
                  left / 3600, left / 60 % 60, left % 60, margin));
}

}  // namespace

void hold_stop_signals() {
  for (const int signal : stop_signals) std::signal(signal, note_signal);
  for (const int signal : ending_signals) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_DFL) std::signal(signal, end_by_signal);  // nohup's choice stays
  }
}

void hold_stop_signals_and_drop_output() {
  drops_output = true;
  hold_stop_signals();
}

void release_stop_signals() {
  for (const int signal : stop_signals) std::signal(signal, end_by_signal);
  if (const int signal = held_signal.exchange(0); signal != 0) std::raise(signal);
}

void watch_for_stop(Comm& comm, std::optional<double> time_limit_seconds, const Stopwatch& since_start,
                    Log& log) {
  hold_stop_signals();  // again, in case MPI has put in handlers of its own
  time_limit = time_limit_seconds.value_or(never);
  time_limit_at = process_clock.seconds() + time_limit - since_start.seconds();
  watch_slurm_clock(comm, log);
}

StopCause stop_cause() {
  const bool is_time = process_clock.seconds() >= time_limit_at;
  return std::max(urgent_stop_cause(), is_time ? StopCause::time_limit : StopCause::none);
}

// The causes after which somebody else may end the process.
StopCause urgent_stop_cause() {
  const int signal = held_signal;
  if (signal == SIGINT) return StopCause::interrupt;
  if (signal == SIGTERM) return StopCause::term;
  if (signal == SIGUSR1) return StopCause::usr1;
  return process_clock.seconds() >= slurm_end_at ? StopCause::slurm_end : StopCause::none;
}

void renew_spent_time_limit() {
  const double now = process_clock.seconds();
  if (now >= time_limit_at) time_limit_at = now + time_limit;
}

std::string stop_text(StopCause cause) {
  constexpr std::array texts = {"nothing",         "the end of the Slurm job", "the time limit",
                                "the signal USR1", "the signal TERM",          "the signal INT"};
  return texts.at(static_cast<size_t>(cause));
}

struct NothingToSave::Watch {
  Watch(double grace, std::string where) : grace_seconds(grace), place(std::move(where)) {}

  // This thread may not call MPI. The launcher ends the other ranks, and passes the status on.
  void look() {
    const StopCause cause = urgent_stop_cause();
    if (cause == StopCause::none) since_all_was_well.lap();
    if (since_all_was_well.seconds() < grace_seconds) return;
    std::fflush(stdout);
    std::fputs(fmt::format("stopped{}: {} came while the data was being read; run the job again to go on\n",
                           place, stop_text(cause))
                   .c_str(),
               stderr);
    remove_unfinished_files();
    std::_Exit(exit_stopped);
  }

  double grace_seconds;
  std::string place;
  Stopwatch since_all_was_well;
  Ticker ticker{std::chrono::milliseconds(100), [this] { look(); }};
};

// Rank 0 goes first, so that a stop of all ranks is reported once.
NothingToSave::NothingToSave(const Comm& world)
    : watch_(world.is_root()
                 ? std::make_unique<Watch>(1.5, "")
                 : std::make_unique<Watch>(3, fmt::format(" on rank {} ({})", world.rank(), host_name()))) {}

NothingToSave::~NothingToSave() = default;

}  // namespace coppice
