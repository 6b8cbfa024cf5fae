#include "io/sql/duckdb.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>
#include <thread>
#include <vector>

#include "base/program_output.h"

namespace coppice {
namespace {

namespace fs = std::filesystem;

constexpr int folder_descriptor = 3;  // see script_folder

[[noreturn]] void fail(int cause, const std::string& what) {
  throw std::system_error(cause, std::generic_category(), what);
}

bool is_program(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

// The files that a child finds open.
class Redirections {
 public:
  Redirections() { check(posix_spawn_file_actions_init(&actions_)); }
  Redirections(const Redirections&) = delete;
  Redirections& operator=(const Redirections&) = delete;
  ~Redirections() { posix_spawn_file_actions_destroy(&actions_); }

  void open(int descriptor, const fs::path& path, int flags) {
    check(posix_spawn_file_actions_addopen(&actions_, descriptor, path.c_str(), flags, S_IRUSR | S_IWUSR));
  }
  const posix_spawn_file_actions_t* actions() const { return &actions_; }

 private:
  static void check(int status) {
    if (status != 0) fail(status, "cannot prepare a process");
  }

  posix_spawn_file_actions_t actions_{};
};

// It stays in our process group, so whoever ends the job ends it too.
class Child {
 public:
  Child(std::vector<std::string> words, const Redirections& redirections) {
    std::vector<char*> arguments(words.size() + 1);
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
    // Launchers send these to the whole group, and they are meant for us.
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigaddset(&blocked, SIGUSR2);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    const int status =
        posix_spawn(&id_, arguments[0], redirections.actions(), &attributes, arguments.data(), environ);
    posix_spawnattr_destroy(&attributes);
    if (status != 0) fail(status, "cannot start " + words[0]);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  ~Child() {
    if (has_ended_) return;
    kill(id_, SIGKILL);
    while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
    }
  }

  // Returns the status as waitpid gives it.
  int wait(const std::atomic<bool>& cancelled) {
    for (int status = 0; !cancelled; std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
      const pid_t ended = waitpid(id_, &status, WNOHANG);
      if (ended == 0) continue;
      has_ended_ = true;
      if (ended < 0) fail(errno, "cannot wait for duckdb");
      return status;
    }
    throw Cancelled();
  }

 private:
  pid_t id_ = 0;
  bool has_ended_ = false;
};

std::string settings(std::int64_t memory_bytes, std::size_t number) {
  // DuckDB's limit covers its buffers, but not its code nor what a query allocates on the side.
  constexpr std::int64_t program_bytes = 48 << 20;
  const std::int64_t limit = std::max(memory_bytes / 4, memory_bytes * 3 / 4 - program_bytes);
  return fmt::format(
      "SET autoinstall_known_extensions = false;\n"
      "SET autoload_known_extensions = false;\n"
      "SET allow_community_extensions = false;\n"
      "SET threads = 1;\n"
      "SET preserve_insertion_order = true;\n"
      "SET TimeZone = 'UTC';\n"
      "SET temp_directory = '{}spill-{}';\n{}",
      script_folder, number, memory_bytes > 0 ? fmt::format("SET memory_limit = '{}B';\n", limit) : "");
}

DuckdbError error_of(int status, const fs::path& messages) {
  if (WIFSIGNALED(status)) {
    // The kernel's answer to a lack of memory is SIGKILL.
    return {fmt::format("duckdb was ended by signal {}", WTERMSIG(status)), WTERMSIG(status) == SIGKILL};
  }
  constexpr std::streamsize most_bytes = 4096;
  std::string text(most_bytes, '\0');
  text.resize(std::ifstream(messages).read(text.data(), most_bytes).gcount());
  for (std::size_t colour = 0; (colour = text.find("\x1b[", colour)) != std::string::npos;) {
    text.erase(colour, std::min(text.find('m', colour), text.size()) + 1 - colour);
  }
  for (const std::string_view tail : {"\nLINE ", "\nPossible solutions:\n* Reducing"}) {
    text = text.substr(0, text.find(tail));
  }
  text.erase(text.find_last_not_of(" \n") + 1);
  if (text.empty()) text = fmt::format("duckdb exited with status {}", WEXITSTATUS(status));
  return {text, text.starts_with("Out of Memory")};
}

}  // namespace

std::optional<std::string> find_duckdb() {
  if (const char* chosen = std::getenv("COPPICE_DUCKDB"); chosen != nullptr && *chosen != '\0') {
    return is_program(chosen) ? std::optional<std::string>(chosen) : std::nullopt;
  }
  std::error_code ignored;
  std::vector<fs::path> places = {fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path() /
                                  "libexec/coppice/duckdb"};
#ifdef COPPICE_DUCKDB_AT_BUILD
  places.emplace_back(COPPICE_DUCKDB_AT_BUILD);
#endif
  const char* path = std::getenv("PATH");
  std::istringstream folders(path == nullptr ? "" : path);
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (!folder.empty()) places.push_back(fs::path(folder) / "duckdb");
  }
  const auto found = std::ranges::find_if(places, is_program);
  return found == places.end() ? std::nullopt : std::optional(found->string());
}

std::string duckdb_version(const std::string& program) {
  constexpr double patience_seconds = 10;
  const std::string text = program_output({program, "-version"}, patience_seconds).value_or("");
  return text.substr(0, text.find_first_of(" \n"));
}

// In hexadecimal, because the program reads its script by lines and has commands of its own.
std::string sql_text(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string expression = "decode(unhex('";
  for (const unsigned char byte : text) expression += {digits[byte >> 4U], digits[byte & 15U]};
  return expression + "'))";
}

std::string sql_name(std::string_view name) {
  std::string quoted = "\"";
  for (const char letter : name) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string sql_refusal(std::string_view expression, std::string_view message) {
  return fmt::format("if({} IS NULL, NULL, error({}))", expression, sql_text(message));
}

std::string from_hexadecimal(const std::string& digits) {
  std::string text;
  for (size_t at = 0; at + 1 < digits.size(); at += 2) {
    text += static_cast<char>(std::stoi(digits.substr(at, 2), nullptr, 16));
  }
  return text;
}

void Duckdb::run(std::string_view script, std::size_t number, const std::atomic<bool>& cancelled) const {
  const fs::path script_path = folder / fmt::format("script-{}.sql", number);
  const fs::path messages = folder / fmt::format("messages-{}.txt", number);
  if (std::ofstream file(script_path); !(file << settings(memory_bytes, number) << script << std::flush)) {
    fail(errno, "cannot write " + script_path.string());
  }
  Redirections redirections;
  redirections.open(STDIN_FILENO, script_path, O_RDONLY);
  redirections.open(STDOUT_FILENO, "/dev/null", O_WRONLY);
  redirections.open(STDERR_FILENO, messages, O_WRONLY | O_CREAT | O_TRUNC);
  redirections.open(folder_descriptor, folder, O_RDONLY | O_DIRECTORY);
  const int status = Child({program, "-bail", "-batch", "-init", "/dev/null"}, redirections).wait(cancelled);
  if (status != 0) throw error_of(status, messages);
  fs::remove(script_path);
  fs::remove(messages);
}

}  // namespace coppice
