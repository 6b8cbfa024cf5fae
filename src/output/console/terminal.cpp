#include "output/console/terminal.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "base/text.h"

namespace coppice {
namespace {

std::optional<int> columns_of(int descriptor) {
  constexpr int usual_columns = 80;
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0) return std::nullopt;
  return size.ws_col > 0 ? size.ws_col : usual_columns;
}

// Zero if it is unknown.
pid_t parent_of(pid_t process) {
  constexpr std::string_view key = "PPid:";
  std::ifstream status(fmt::format("/proc/{}/status", process));
  for (std::string word; status >> word;) {
    pid_t parent = 0;
    if (word == key && status >> parent) return parent;
  }
  return 0;
}

// mpirun gives its ranks a pseudo-terminal wherever its own output goes, and copies from one to the other. It
// is the nearest ancestor whose standard output is not ours: wrapper scripts in between share ours.
std::optional<int> columns_of_launcher() {
  struct stat ours{};
  if (fstat(STDOUT_FILENO, &ours) != 0) return std::nullopt;
  for (pid_t process = getppid(); process > 0; process = parent_of(process)) {
    const std::string output = fmt::format("/proc/{}/fd/{}", process, STDOUT_FILENO);
    struct stat theirs{};
    if (stat(output.c_str(), &theirs) != 0 || !S_ISCHR(theirs.st_mode)) return std::nullopt;
    if (theirs.st_rdev == ours.st_rdev) continue;
    const int descriptor = open(output.c_str(), O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0) return std::nullopt;
    const std::optional<int> columns = columns_of(descriptor);
    close(descriptor);
    return columns;
  }
  return std::nullopt;
}

std::string escaped(std::string_view text, bool keep_line_breaks) {
  std::string shown;
  while (!text.empty()) {
    const std::optional<Utf8Character> character = first_character(text);
    const std::string_view bytes = text.substr(0, character ? character->bytes : 1);
    if ((character && is_visible(character->code)) || (keep_line_breaks && bytes == "\n")) {
      shown += bytes;
    } else {
      const std::string quoted = in_quotes(bytes);
      shown.append(quoted, 1, quoted.size() - 2);
    }
    text.remove_prefix(bytes.size());
  }
  return shown;
}

}  // namespace

std::optional<int> terminal_columns() {
  const char* kind = std::getenv("TERM");
  if (isatty(STDOUT_FILENO) == 0 || kind == nullptr || std::string_view(kind) == "dumb") return std::nullopt;
  const bool is_our_terminal = tcgetpgrp(STDOUT_FILENO) >= 0;
  return is_our_terminal ? columns_of(STDOUT_FILENO) : columns_of_launcher();
}

std::string printable(std::string_view text) { return escaped(text, false); }
std::string printable_lines(std::string_view text) { return escaped(text, true); }

}  // namespace coppice
