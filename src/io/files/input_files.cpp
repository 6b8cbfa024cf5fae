#include "io/files/input_files.h"

#include <glob.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <iterator>
#include <memory>
#include <optional>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "io/source/numbers.h"

namespace coppice {
namespace {

namespace fs = std::filesystem;

constexpr size_t max_patterns = 1'000'000;

bool is_there(const std::string& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

// {8..10} gives 8, 9 and 10; {08..10} gives 08, 09 and 10.
void expand_ranges(const std::string& pattern, std::vector<std::string>& patterns) {
  for (size_t open = pattern.find('{'); open != std::string::npos; open = pattern.find('{', open + 1)) {
    const size_t close = pattern.find('}', open);
    const size_t dots = pattern.find("..", open);
    if (close == std::string::npos || dots > close) continue;
    const std::string from = pattern.substr(open + 1, dots - open - 1);
    const std::string to = pattern.substr(dots + 2, close - dots - 2);
    const auto first = parse_whole<uint64_t>(from);
    const auto last = parse_whole<uint64_t>(to);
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
bool is_litter(const fs::path& name) {
  return name.native().starts_with('_') || name.native().starts_with('.');
}

bool wildcard_matched_litter(const fs::path& pattern, const fs::path& match) {
  const auto is_wanted = [](const fs::path& asked, const fs::path& got) {
    return is_litter(asked) || !is_litter(got);
  };
  const auto [asked, got] = std::ranges::mismatch(pattern, match, is_wanted);
  return asked != pattern.end() && got != match.end();
}

// Passing over a folder that is there would lose its rows silently.
int stop_if_unreadable(const char* /*path*/, int error) {
  return error == ENOENT || error == ENOTDIR ? 0 : 1;
}

std::vector<std::string> glob_matches(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, decltype(&globfree)> owner(&found, globfree);
  if (glob(pattern.c_str(), GLOB_NOSORT, stop_if_unreadable, &found) == GLOB_ABORTED) {
    throw InputError("{}: cannot list a folder on this path; check its permissions", pattern);
  }
  std::vector<std::string> matches;
  for (const char* path : std::span(found.gl_pathv, found.gl_pathc)) {
    if (!wildcard_matched_litter(pattern, path)) matches.emplace_back(path);
  }
  return matches;
}

// Of the folders below this one. A link that leads in a circle ends in an error.
size_t depth_of(const fs::path& folder) {
  size_t depth = 0;
  for (const fs::directory_entry& below : fs::directory_iterator(folder)) {
    if (!is_litter(below.path().filename()) && below.is_directory())
      depth = std::max(depth, depth_of(below) + 1);
  }
  return depth;
}

// A step ** stands for any number of folders, or none. glob() alone would take it for exactly one.
void add_matches(const std::string& pattern, std::vector<std::string>& matches) {
  const size_t stars = ("/" + pattern).find("/**/");
  if (stars == std::string::npos) {
    std::ranges::move(glob_matches(pattern), std::back_inserter(matches));
    return;
  }
  std::string folders = pattern.substr(0, stars);
  size_t depth = 0;
  for (const std::string& top : glob_matches(folders.empty() ? "." : folders)) {
    if (fs::is_directory(top)) depth = std::max(depth, depth_of(top));
  }
  for (size_t level = 0; level <= depth; ++level, folders += "*/")
    add_matches(folders + pattern.substr(stars + 3), matches);
}

std::vector<std::string> matches_of(const std::string& pattern) {
  if (is_there(pattern)) return {pattern};
  std::vector<std::string> patterns;
  expand_ranges(pattern, patterns);
  std::vector<std::string> matches;
  for (const std::string& one : patterns) add_matches(one, matches);
  return matches;
}

void add_files(const fs::directory_entry& here, const fs::path& name, std::vector<InputFile>& files) {
  if (!here.is_directory()) {
    files.push_back({name, here.path(), ""});
    return;
  }
  for (const fs::directory_entry& below : fs::directory_iterator(here)) {
    const fs::path own_name = below.path().filename();
    if (!is_litter(own_name)) add_files(below, name / own_name, files);
  }
}

struct Pattern {
  std::string files;
  std::string group;
};

Pattern pattern_of(const std::string& entry) {
  const std::string expanded = expand_variables(entry);
  const size_t colon = is_there(expanded) ? std::string::npos : expanded.rfind(":/");
  if (colon == std::string::npos) return {expanded, ""};
  const std::string group = expanded.substr(colon + 1);
  return {expanded.substr(0, colon), group == "/" ? "" : group};
}

}  // namespace

std::vector<InputFile> list_files(const std::string& entry) {
  const Pattern pattern = pattern_of(entry);
  std::vector<InputFile> files;
  try {
    for (const std::string& match : matches_of(pattern.files)) {
      add_files(fs::directory_entry(match), restore_variables(entry, match), files);
    }
  } catch (const fs::filesystem_error& error) {
    throw InputError("{}: cannot list {}: {}", entry, error.path1().string(), error.code().message());
  }
  for (InputFile& file : files) {
    file.group = pattern.group;
    if (!file.group.empty()) file.name += ":" + file.group;
  }
  std::ranges::sort(files, natural_less, &InputFile::name);
  files.erase(std::ranges::unique(files, {}, &InputFile::name).begin(), files.end());
  return files;
}

std::string why_no_files(const std::string& entry, int ranks) {
  const std::string expanded = expand_variables(entry);
  const std::string shown = expanded == entry ? entry : fmt::format("{} ({})", entry, expanded);
  const std::string where = ranks > 1 ? fmt::format(" on any of the {} ranks", ranks) : "";
  if (!matches_of(pattern_of(entry).files).empty()) {
    return fmt::format("{} holds no files{}, apart from any named _* or .*", shown, where);
  }
  if (expanded.find("://") != std::string::npos) {
    return fmt::format("{}: coppice reads files, not URLs; copy the data to a disk, or mount it", shown);
  }
  if (expanded.starts_with("~/")) {
    return fmt::format("{}: no such file or folder{}; write ${{HOME}} in place of ~", shown, where);
  }
  std::error_code ignored;
  return fmt::format("{}: no such file or folder{}; relative paths start at {}", shown, where,
                     fs::current_path(ignored).string());
}

}  // namespace coppice
