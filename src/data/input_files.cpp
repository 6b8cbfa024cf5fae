#include "data/input_files.h"

#include <glob.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "comm/bytes.h"

namespace coppice {
namespace {

namespace fs = std::filesystem;

constexpr size_t max_patterns = 1'000'000;

bool is_there(const std::string& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

std::optional<uint64_t> whole_number(std::string_view digits) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (error != std::errc() || end != digits.end()) return std::nullopt;
  return value;
}

// {8..10} gives 8, 9 and 10; {08..10} gives 08, 09 and 10.
void expand_ranges(const std::string& pattern, std::vector<std::string>& patterns) {
  for (size_t open = pattern.find('{'); open != std::string::npos; open = pattern.find('{', open + 1)) {
    const size_t close = pattern.find('}', open);
    const size_t dots = pattern.find("..", open);
    if (close == std::string::npos || dots > close) continue;
    const std::string from = pattern.substr(open + 1, dots - open - 1);
    const std::string to = pattern.substr(dots + 2, close - dots - 2);
    const auto first = whole_number(from);
    const auto last = whole_number(to);
    if (!first || !last) continue;
    const auto padding = [](const std::string& digits) {
      return digits.starts_with('0') ? digits.size() : 1;
    };
    const uint64_t low = std::min(*first, *last);
    const uint64_t steps = std::max(*first, *last) - low;
    for (uint64_t step = 0; step <= steps; ++step) {
      if (steps >= max_patterns || patterns.size() >= max_patterns) {
        throw InputError("{} stands for more than {} names; use * instead", pattern, max_patterns);
      }
      const std::string number = fmt::format("{:0{}}", low + step, std::max(padding(from), padding(to)));
      expand_ranges(pattern.substr(0, open) + number + pattern.substr(close + 1), patterns);
    }
    return;
  }
  patterns.push_back(pattern);
}

// What Spark, Hadoop and editors leave beside the data.
bool is_litter(const fs::path& path) {
  const std::string name = path.filename();
  return name.starts_with('_') || name.starts_with('.');
}

std::vector<std::string> matches_of(const std::string& pattern) {
  if (is_there(pattern)) return {pattern};
  std::vector<std::string> patterns;
  expand_ranges(pattern, patterns);
  std::vector<std::string> matches;
  for (const std::string& one : patterns) {
    glob_t found{};
    const std::unique_ptr<glob_t, decltype(&globfree)> owner(&found, globfree);
    if (glob(one.c_str(), GLOB_NOSORT, nullptr, &found) != 0) continue;
    for (const char* path : std::span(found.gl_pathv, found.gl_pathc)) {
      if (is_litter(one) || !is_litter(path)) matches.emplace_back(path);
    }
  }
  return matches;
}

void add_files(const fs::path& path, std::vector<std::string>& files, Log& log) {
  if (!fs::is_directory(path)) {
    files.push_back(path);
    return;
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
    if (is_litter(entry.path())) continue;
    const std::string name = entry.path().filename();
    if (const size_t sign = name.find('='); sign != std::string::npos && entry.is_directory()) {
      log.warn(fmt::format("folders named {}=... are read, but this version makes no column of their names",
                           name.substr(0, sign)));
    }
    add_files(entry.path(), files, log);
  }
}

std::vector<InputFile> files_of(const std::string& entry, Log& log) {
  const std::string expanded = expand_variables(entry);
  const size_t colon = is_there(expanded) ? std::string::npos : expanded.rfind(":/");
  const std::string group = colon == std::string::npos ? "" : expanded.substr(colon + 1);
  const std::string shown = expanded == entry ? entry : fmt::format("{} ({})", entry, expanded);

  const std::vector<std::string> matches = matches_of(expanded.substr(0, colon));
  std::vector<std::string> paths;
  try {
    if (matches.empty()) {
      throw InputError("{}: no such file or folder; relative paths start at {}", shown,
                       fs::current_path().string());
    }
    for (const std::string& match : matches) add_files(match, paths, log);
  } catch (const fs::filesystem_error& error) {
    throw InputError("{}: cannot list {}: {}", shown, error.path1().string(), error.code().message());
  }
  if (paths.empty()) throw InputError("{} holds no files, apart from any named _* or .*", shown);

  std::ranges::sort(paths, natural_less);
  std::vector<InputFile> files;
  files.reserve(paths.size());
  for (std::string& path : paths) files.push_back({std::move(path), group == "/" ? "" : group});
  return files;
}

// Folders are not compared, because ${NAME} may differ between ranks.
bool same_file(const std::string& path, const std::string& other) {
  return fs::path(path).filename() == fs::path(other).filename();
}

void check_same_files(const std::vector<InputFile>& mine, ByteReader roots, int rank) {
  constexpr std::string_view fix = "this version needs every file to be visible to every rank";
  size_t index = 0;
  for (; !roots.done(); ++index) {
    const std::string path = roots.get_text();
    if (index == mine.size()) throw InputError("rank {} does not find {}; {}", rank, path, fix);
    if (!same_file(path, mine[index].path)) {
      throw InputError("rank {} finds {} where rank 0 finds {}; {}", rank, mine[index].path, path, fix);
    }
  }
  if (index < mine.size()) throw InputError("rank 0 does not find {}; {}", mine[index].path, fix);
}

}  // namespace

std::vector<InputFile> list_files(const std::vector<std::string>& entries, Log& log) {
  std::vector<InputFile> files;
  std::set<std::pair<fs::path, std::string>> seen;
  for (const std::string& entry : entries) {
    for (InputFile& file : files_of(entry, log)) {
      if (seen.emplace(fs::path(file.path).lexically_normal(), file.group).second) {
        files.push_back(std::move(file));
      } else {
        log.note(fmt::format("{} is listed more than once, and read once", file.name()));
      }
    }
  }
  return files;
}

std::vector<InputFile> list_files(Comm& comm, const std::vector<std::string>& entries, Log& log) {
  std::vector<InputFile> files;
  comm.agree([&] {
    try {
      files = list_files(entries, log);
    } catch (const InputError& error) {
      if (comm.is_root()) throw;
      throw InputError("on rank {}, {}", comm.rank(), error.what());
    }
  });
  ByteWriter writer;
  for (const InputFile& file : files) writer.put_text(file.path);
  Bytes roots = writer.take();
  comm.broadcast(roots);
  comm.agree([&] { check_same_files(files, ByteReader(roots), comm.rank()); });
  return files;
}

}  // namespace coppice
