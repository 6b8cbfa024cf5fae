#include "base/program_output.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/stopwatch.h"

namespace coppice {
namespace {

std::optional<pid_t> start(std::vector<std::string>& words, int output) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  return error == 0 ? std::optional(child) : std::nullopt;
}

std::optional<std::string> collect(pid_t child, int input, double timeout_seconds) {
  constexpr int look_milliseconds = 10;
  std::string text;
  pollfd pipe{.fd = input, .events = POLLIN, .revents = 0};
  int status = 0;
  for (const Stopwatch watch; watch.seconds() < timeout_seconds;) {
    if (poll(&pipe, 1, look_milliseconds) > 0) {
      std::array<char, 4096> piece{};
      const ssize_t count = read(input, piece.data(), piece.size());
      if (count > 0) text.append(piece.data(), count);
      if (count == 0) pipe.fd = -1;  // poll only sleeps from now on
    }
    if (pipe.fd < 0 && waitpid(child, &status, WNOHANG) != 0)
      return status == 0 ? std::optional(text) : std::nullopt;
  }
  kill(child, SIGKILL);
  waitpid(child, &status, 0);
  return std::nullopt;
}

}  // namespace

std::optional<std::string> program_output(std::vector<std::string> words, double timeout_seconds) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return std::nullopt;
  const std::optional<pid_t> child = start(words, ends[1]);
  close(ends[1]);
  std::optional<std::string> text = child ? collect(*child, ends[0], timeout_seconds) : std::nullopt;
  close(ends[0]);
  return text;
}

}  // namespace coppice
