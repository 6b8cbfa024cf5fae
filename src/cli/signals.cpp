#include "cli/signals.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <limits>

#include "base/error.h"
#include "base/unfinished_files.h"
#include "cli/slurm_clock.h"
#include "comm/launcher.h"
#include "io/convert/rounds.h"
#include "io/source/file_table.h"

namespace coppice {
namespace {

constexpr double longest_slurm_margin_seconds = 60;
constexpr std::array stop_signals = {SIGUSR1, SIGTERM, SIGINT};
constexpr std::array ending_signals = {SIGHUP, SIGQUIT, SIGXCPU};

std::atomic<int> held_signal = 0;
std::atomic<bool> was_interrupted = false;
std::atomic<bool> drops_output = false;
StopToken stop;

void end_by_signal(int signal) {
  remove_unfinished_files();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void note_signal(int signal) {
  if (signal == SIGINT && was_interrupted.exchange(true)) end_by_signal(signal);
  held_signal = signal;
  stop.request(signal == SIGINT    ? StopCause::interrupt
               : signal == SIGTERM ? StopCause::term
                                   : StopCause::usr1);
  if (drops_output) remove_unfinished_files();
}

// Collective. Rank 0 asks for all, so that neither Slurm's controller nor the nodes' clocks matter.
void watch_slurm_clock(Comm& comm, const Log& log) {
  const int64_t left = comm.max(comm.is_root() ? slurm_seconds_left().value_or(0) : 0);
  if (left <= 0) return;
  const double margin = std::min(longest_slurm_margin_seconds, static_cast<double>(left) / 4);
  stop.set_deadline(static_cast<double>(left) - margin, StopCause::slurm_end);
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

const StopToken& process_stop() { return stop; }

void drop_output_on_stop(Comm& comm, const std::function<void()>& work) {
  drops_output = true;
  hold_stop_signals();
  try {
    work();
  } catch (const InputError&) {
    end_if_stopped(comm, stop.cause(), before_output_was_whole);  // the signal has removed a file
    throw;
  }
}

void release_stop_signals() {
  for (const int signal : stop_signals) std::signal(signal, end_by_signal);
  if (const int signal = held_signal.exchange(0); signal != 0) std::raise(signal);
}

void watch_for_stop(Comm& comm, const Log& log) {
  hold_stop_signals();  // again, in case MPI has put in handlers of its own
  watch_slurm_clock(comm, log);
}

// Rank 0 goes first, so that a stop of all ranks is reported once.
NothingToSave::NothingToSave(const Comm& world)
    : grace_seconds_(world.is_root() ? 1.5 : 3),
      place_(world.is_root() ? "" : fmt::format(" on rank {} ({})", world.rank(), host_name())) {}

// This thread may not call MPI. The launcher ends the other ranks, and passes the status on.
void NothingToSave::look() {
  const StopCause cause = stop.cause();
  if (cause == StopCause::none) since_all_was_well_.lap();
  if (since_all_was_well_.seconds() < grace_seconds_) return;
  std::fflush(stdout);
  fmt::print(stderr, "stopped{}: {} came while the data was being read; run the job again to go on\n", place_,
             stop_text(cause));
  remove_unfinished_files();
  std::_Exit(exit_stopped);
}

}  // namespace coppice
