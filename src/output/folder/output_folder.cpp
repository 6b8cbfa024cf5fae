#include "output/folder/output_folder.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/text.h"

namespace coppice {
namespace {

namespace fs = std::filesystem;
using Results = FileRecord::Results;

constexpr std::string_view previous_name = "previous";
constexpr std::string_view checkpoint_name = "checkpoint";

// A link that leads nowhere counts, too.
bool is_taken(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

// Not through a link, which could lead out of the output folder.
bool is_writable_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(fs::symlink_status(path, ignored)) && access(path.c_str(), W_OK) == 0;
}

// The subfolder of `name` that is there but cannot be used, if any.
std::optional<fs::path> unusable_subfolder(const fs::path& folder, const fs::path& name) {
  fs::path path = folder;
  for (const fs::path& part : name.parent_path()) {
    path /= part;
    if (is_taken(path) && !is_writable_folder(path)) return path;
  }
  return std::nullopt;
}

[[noreturn]] void refuse_subfolder(const fs::path& path) {
  throw InputError(
      "this job needs {}, which is not a folder that coppice can write to; move it away, or choose another "
      "--output",
      in_quotes(path.string()));
}

void remove_empty_subfolders(const fs::path& folder, const fs::path& name) {
  fs::path part = name.parent_path();
  while (!part.empty() && rmdir((folder / part).c_str()) == 0) part = part.parent_path();
}

void move_files(const fs::path& from, const fs::path& to, const std::vector<std::string>& names) {
  std::set<fs::path> changed = {to};
  for (const std::string& name : names) {
    const fs::path folder = (to / name).parent_path();
    fs::create_directories(folder);
    fs::rename(from / name, to / name);
    if (name.find('/') != std::string::npos) changed.insert(folder);
  }
  for (const fs::path& folder : changed) sync_folder(folder);
}

// A summary says that the other files are there, so it is the first to leave.
std::vector<std::string> in_leaving_order(const std::map<std::string, std::string>& files) {
  std::vector<std::string> names;
  names.reserve(files.size());
  for (const auto& file : files) names.push_back(file.first);
  std::ranges::stable_partition(names,
                                [](const std::string& name) { return name.ends_with("summary.json"); });
  return names;
}

void remove_files(const fs::path& folder, const std::map<std::string, std::string>& files) {
  for (const std::string& name : in_leaving_order(files)) {
    fs::remove(folder / name);
    remove_empty_subfolders(folder, name);
  }
}

}  // namespace

OutputFolder::OutputFolder(fs::path folder, Start start)
    : folder_(std::move(folder)),
      claim_(folder_),
      record_(read_record(record_path())),
      must_discard_(start == Start::fresh) {
  // It may be a link, to a faster or larger disk.
  const fs::path checkpoint = folder_ / checkpoint_name;
  if (is_taken(checkpoint) && !is_writable_folder(checkpoint / ".")) refuse_subfolder(checkpoint);
  if (!must_discard_) find_earlier();
}

bool OutputFolder::is_reserved(std::string_view name) {
  constexpr std::array<std::string_view, 4> reserved = {previous_name, checkpoint_name, "scratch",
                                                        ".coppice"};
  return std::ranges::count(reserved, lower_case(name)) > 0;
}

FileRecord OutputFolder::record_in(const fs::path& folder) { return read_record(folder / ".coppice/files"); }

bool OutputFolder::keep_if_own(const std::string& name, const fs::path& file) {
  std::error_code ignored;
  if (!fs::equivalent(file, folder_ / name, ignored) || !record_.knows(folder_, name)) return false;
  staying_[name] = fingerprint_of(folder_ / name).value_or("");
  return true;
}

std::vector<fs::path> OutputFolder::earlier_results() const {
  std::vector<fs::path> paths;
  for (const fs::path& folder : {folder_, folder_ / previous_name}) {
    for (const auto& file : own_files(folder)) paths.push_back(folder / file.first);
  }
  return paths;
}

void OutputFolder::know_only(const OwnFiles& files) {
  record_.fingerprints.clear();
  for (const OwnFiles* some : std::array<const OwnFiles*, 2>{&files, &staying_}) {
    for (const auto& [name, fingerprint] : *some) record_.fingerprints[name].insert(fingerprint);
  }
}

void OutputFolder::discard_if_due() {
  if (!std::exchange(must_discard_, false)) return;
  claim_.check();
  discard_checkpoint(folder_ / checkpoint_name);
  remove_files(folder_, own_files(folder_));
  const fs::path previous = folder_ / previous_name;
  if (is_writable_folder(previous)) {
    const OwnFiles own = own_files(previous);
    remove_files(previous, own);
    if (!own.empty()) rmdir(previous.c_str());
  }
  record_ = {};
  know_only({});
  if (!staying_.empty()) return save_record();
  fs::remove(record_path());
}

void OutputFolder::expect(const std::vector<std::string>& names) const {
  for (const std::string& name : names) check_way_is_clear(folder_, name);
}

Checkpoint OutputFolder::open_checkpoint(const Identity& identity, Log& log) {
  discard_if_due();
  return {folder_ / checkpoint_name, identity, log, [this] { claim_.check(); }};
}

fs::path OutputFolder::staged(std::string_view name) const {
  fs::path path = claim_.staging_folder() / name;
  fs::create_directories(path.parent_path());
  return path;
}

OutputFolder::OwnFiles OutputFolder::own_files(const fs::path& folder) const {
  OwnFiles own;
  for (const auto& [name, known] : record_.fingerprints) {
    if (unusable_subfolder(folder, name) || (folder == folder_ && staying_.contains(name))) continue;
    const std::optional<std::string> fingerprint = fingerprint_of(folder / name);
    if (fingerprint && known.contains(*fingerprint)) own[name] = *fingerprint;
  }
  return own;
}

bool OutputFolder::displaces_previous(const Earlier& earlier) const {
  return !earlier.current.empty() && (record_.current != Results::unfinished ||
                                      record_.previous != Results::finished || earlier.previous.empty());
}

OutputFolder::Earlier OutputFolder::find_earlier() const {
  Earlier earlier{.current = own_files(folder_)};
  const fs::path previous = folder_ / previous_name;
  if (is_writable_folder(previous)) {
    earlier.previous = own_files(previous);
  } else if (is_taken(previous) && !earlier.current.empty()) {
    refuse_subfolder(previous);
  }
  if (displaces_previous(earlier)) {
    for (const auto& file : earlier.current) {
      if (!earlier.previous.contains(file.first)) check_way_is_clear(previous, file.first);
    }
  }
  return earlier;
}

void OutputFolder::check_way_is_clear(const fs::path& folder, const std::string& name) const {
  if (const std::optional<fs::path> subfolder = unusable_subfolder(folder, name))
    refuse_subfolder(*subfolder);
  if (!is_taken(folder / name) || record_.knows(folder, name)) return;
  throw InputError(
      "this job would replace {}, which {}; move that file away, or choose a folder other than {} "
      "with --output",
      in_quotes((folder / name).string()),
      record_.fingerprints.contains(name) ? "is not as coppice wrote it" : "coppice did not write",
      in_quotes(folder_.string()));
}

// The record says when a move is under way, so that the next job completes one that a kill cut short.
void OutputFolder::retire(Earlier earlier) {
  const fs::path previous = folder_ / previous_name;
  if (displaces_previous(earlier)) {
    if (record_.current != Results::moving) {
      remove_files(previous, std::exchange(earlier.previous, {}));
      record_.previous = std::exchange(record_.current, Results::moving);
      save_record();
    }
    move_files(folder_, previous, in_leaving_order(earlier.current));
    for (const auto& [name, fingerprint] : earlier.current) {
      remove_empty_subfolders(folder_, name);
      earlier.previous[name] = fingerprint;
    }
  } else {
    remove_files(folder_, earlier.current);
  }
  kept_ = std::move(earlier.previous);
  record_.current = Results::unfinished;
  std::error_code ignored;
  record_.directory = fs::current_path(ignored);
  know_only(kept_);
}

void OutputFolder::move_into_place(std::vector<std::string> names) {
  std::erase_if(names, [&](const std::string& name) { return staying_.contains(name); });
  claim_.check();
  expect(names);
  OwnFiles fresh;
  for (const std::string& name : names) {
    const std::optional<std::string> fingerprint = fingerprint_of(staged(name));
    if (!fingerprint) throw std::runtime_error("cannot read back " + staged(name).string());
    fresh[name] = *fingerprint;
  }
  discard_if_due();
  if (!has_published_) retire(find_earlier());
  has_published_ = true;

  // The record comes first and covers old and new, so whenever the job is killed, every file is still known.
  for (const auto& [name, fingerprint] : fresh) record_.fingerprints[name].insert(fingerprint);
  claim_.check();
  save_record();
  move_files(claim_.staging_folder(), folder_, names);
  for (const auto& [name, fingerprint] : fresh) {
    record_.fingerprints[name] = {fingerprint};
    if (kept_.contains(name)) record_.fingerprints[name].insert(kept_[name]);
  }
}

void OutputFolder::set_aside(const std::string& why) const {
  fs::path aside = folder_ / "results";
  for (int number = 2; is_taken(aside); ++number) aside = folder_ / fmt::format("results-{}", number);
  fs::rename(claim_.staging_folder(), aside);
  throw std::runtime_error(
      fmt::format("the results are in {}, because the output folder changed meanwhile: {}",
                  in_quotes(aside.string()), why));
}

void OutputFolder::publish_so_far(const std::vector<std::string>& names) {
  try {
    move_into_place(names);
  } catch (const InputError& error) {
    set_aside(error.what());
  }
}

void OutputFolder::publish(const std::vector<std::string>& names) {
  publish_so_far(names);
  record_.current = Results::finished;
  save_record();
}

void OutputFolder::refresh(const std::string& name) {
  if (must_discard_) return;  // the job may yet be refused
  try {
    move_into_place({name});
  } catch (const InputError&) {
    fs::remove(staged(name));
  }
}

}  // namespace coppice
