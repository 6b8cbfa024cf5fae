// Starts MPI, runs the command, and turns what went wrong into one message and an exit status.
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <new>

#include "app/commands.h"
#include "base/error.h"
#include "comm/session.h"
#include "report/terminal.h"

namespace coppice {
namespace {

constexpr int exit_failure = 1;
constexpr int exit_wrong_input = 2;

void execute(Comm& comm, const PrintCommand& command, const Stopwatch& /*since_start*/) {
  if (comm.is_root()) std::fputs(command.text.c_str(), stdout);
}

void print_error(std::string_view where, std::string_view message) {
  std::fputs(fmt::format("error{}: {}\n", where, printable_lines(message)).c_str(), stderr);
}

// The others may be waiting in a collective, so this rank speaks for itself and ends them all.
[[noreturn]] void fail_alone(const Comm& comm, std::string_view message, int exit_status) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  print_error(comm.size() > 1 ? fmt::format(" on rank {} ({})", comm.rank(), host.data()) : "", message);
  MpiSession::abort(exit_status);
}

int run_program(const std::vector<std::string>& words) {
  const Stopwatch since_start;
  MpiSession session;
  Comm comm = Comm::world();
  try {
    Command command;
    comm.agree([&] { command = parse_command_line(words); });
    std::visit([&](const auto& chosen) { execute(comm, chosen, since_start); }, command);
    return 0;
  } catch (const InputError& error) {
    if (!session.all_ranks_failed()) fail_alone(comm, error.what(), exit_wrong_input);
    if (comm.is_root()) print_error("", error.what());
    return exit_wrong_input;
  } catch (const std::bad_alloc&) {
    fail_alone(comm, "out of memory; give the job more memory, or spread it over more nodes", exit_failure);
  } catch (const std::exception& error) {
    fail_alone(comm, error.what(), exit_failure);
  }
}

}  // namespace
}  // namespace coppice

int main(int argc, char** argv) {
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
