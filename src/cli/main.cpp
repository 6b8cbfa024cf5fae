// Starts MPI, runs the command, and turns what went wrong into one message and an exit status.
#include <fmt/core.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>

#include "base/error.h"
#include "base/unfinished_files.h"
#include "cli/commands.h"
#include "cli/signals.h"
#include "comm/launcher.h"
#include "comm/mpi/mpi_comm.h"
#include "comm/mpi/session.h"
#include "output/console/terminal.h"

namespace coppice {
namespace {

constexpr int exit_failure = 1;
constexpr int exit_wrong_input = 2;

void execute(Comm& comm, const PrintCommand& command, const Stopwatch& /*since_start*/) {
  if (comm.is_root()) std::fputs(command.text.c_str(), stdout);
}

void print_ending(int exit_status, std::string_view where, std::string_view message) {
  std::fflush(stdout);
  const std::string_view kind = exit_status == exit_stopped ? "stopped" : "error";
  std::fputs(fmt::format("{}{}: {}\n", kind, where, printable_lines(message)).c_str(), stderr);
}

std::string own_place;  // such as " on rank 3 (node7)"; empty for a lone rank

std::string cause_of(const std::exception_ptr& failure) {
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const std::bad_alloc&) {
    return "out of memory; give the job more memory, or spread it over more nodes";
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "a library threw an exception of its own";
  }
  return "the program met a state that it cannot go on from";
}

// For an exception that leaves a thread or a destructor. That thread may not call MPI, so it falls to the
// launcher to end the other ranks.
[[noreturn]] void fail_in_place() {
  print_ending(exit_failure, own_place, cause_of(std::current_exception()));
  remove_unfinished_files();
  std::_Exit(exit_failure);
}

// The others may be waiting in a collective, so this rank speaks for itself and ends them all.
[[noreturn]] void fail_alone(std::string_view message, int exit_status) {
  print_ending(exit_status, own_place, message);
  MpiSession::abort(exit_status);
}

int end_together(MpiSession& session, const Comm& comm, std::string_view message, int exit_status) {
  if (!session.all_ranks_end_with(exit_status)) fail_alone(message, exit_status);
  if (comm.is_root()) print_ending(exit_status, "", message);
  return exit_status;
}

int run_program(const std::vector<std::string>& words) {
  const Stopwatch since_start;
  MpiSession session;
  Comm comm = world_comm();
  if (comm.size() > 1) own_place = fmt::format(" on rank {} ({})", comm.rank(), host_name());
  std::set_terminate(fail_in_place);
  try {
    Command command;
    comm.agree([&] { command = parse_command_line(words); });
    if (!std::holds_alternative<PrintCommand>(command)) session.check_ranks_are_connected();
    if (!std::holds_alternative<RunCommand>(command)) release_stop_signals();
    std::visit([&](const auto& chosen) { execute(comm, chosen, since_start); }, command);
    return 0;
  } catch (const InputError& error) {
    return end_together(session, comm, error.what(), exit_wrong_input);
  } catch (const Stopped& stop) {
    return end_together(session, comm, stop.what(), exit_stopped);
  } catch (...) {
    fail_alone(cause_of(std::current_exception()), exit_failure);
  }
}

}  // namespace
}  // namespace coppice

int main(int argc, char** argv) {
  coppice::hold_stop_signals();
  // A reader that leaves, such as head, must not cost the results, and a file size limit is a failed write.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return coppice::run_program({argv + 1, argv + argc});
  } catch (const std::exception& error) {  // MPI did not start
    std::fprintf(stderr, "error: %s\n", error.what());
    return coppice::exit_failure;
  }
}
