#include "report/output_folder.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/text.h"

namespace coppice {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view previous_name = "previous";

std::string name_in(const std::string& entry) { return entry.substr(0, entry.find(' ')); }

// A link that leads nowhere counts, too.
bool is_taken(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

std::map<std::string, std::string> own_files(const fs::path& folder, const FileRecord& record) {
  std::set<std::string> names;
  for (const std::string& entry : record) names.insert(name_in(entry));
  std::map<std::string, std::string> own;
  for (const std::string& name : names) {
    const std::optional<std::string> entry = record_entry(folder / name);
    if (entry && record.contains(*entry)) own[name] = *entry;
  }
  return own;
}

}  // namespace

OutputFolder::OutputFolder(fs::path folder, std::vector<std::string> names)
    : folder_(std::move(folder)), names_(std::move(names)), claim_(folder_) {
  find_earlier();
}

OutputFolder::Earlier OutputFolder::find_earlier() const {
  const FileRecord record = read_record(record_path());
  Earlier earlier{.current = own_files(folder_, record)};
  for (const std::string& name : names_) check_way_is_clear(folder_ / name, earlier.current, record);

  const fs::path previous = folder_ / previous_name;
  std::error_code ignored;
  if (fs::is_directory(fs::symlink_status(previous, ignored)) && access(previous.c_str(), W_OK) == 0) {
    earlier.previous = own_files(previous, record);
  } else if (is_taken(previous) && !earlier.current.empty()) {
    throw InputError(
        "the earlier results cannot move to {}, which is not a folder that coppice can write to; move it "
        "away, "
        "or choose another --output",
        in_quotes(previous.string()));
  }
  for (const auto& file : earlier.current)
    check_way_is_clear(previous / file.first, earlier.previous, record);
  return earlier;
}

void OutputFolder::check_way_is_clear(const fs::path& file, const OwnFiles& own,
                                      const FileRecord& record) const {
  const std::string name = file.filename();
  if (!is_taken(file) || own.contains(name)) return;
  const bool once_ours =
      std::ranges::any_of(record, [&](const auto& entry) { return name_in(entry) == name; });
  throw InputError(
      "this job would replace {}, which {}; move that file away, or choose a folder other than {} "
      "with --output",
      in_quotes(file.string()), once_ours ? "is not as coppice wrote it" : "coppice did not write",
      in_quotes(folder_.string()));
}

void OutputFolder::move_to_previous(const Earlier& earlier) const {
  const fs::path previous = folder_ / previous_name;
  fs::create_directory(previous);
  for (const auto& file : earlier.previous) fs::remove(previous / file.first);
  // The file that comes last says that the others are there, so it is the first to go.
  const std::string& last = names_.back();
  if (earlier.current.contains(last)) fs::rename(folder_ / last, previous / last);
  for (const auto& file : earlier.current) {
    if (file.first != last) fs::rename(folder_ / file.first, previous / file.first);
  }
  sync_folder(previous);
}

void OutputFolder::set_aside(const std::string& why) const {
  fs::path aside = folder_ / "results";
  for (int number = 2; is_taken(aside); ++number) aside = folder_ / fmt::format("results-{}", number);
  fs::rename(claim_.staging_folder(), aside);
  throw std::runtime_error(
      fmt::format("the results are in {}, because the output folder changed meanwhile: {}",
                  in_quotes(aside.string()), why));
}

void OutputFolder::publish() {
  Earlier earlier;
  try {
    earlier = find_earlier();
  } catch (const InputError& error) {
    set_aside(error.what());
  }
  // The record comes first and covers old and new, so whenever the job is killed, every file is still known.
  FileRecord record;
  for (const std::string& name : names_) record.insert(record_entry(staged(name)).value());
  for (const auto& file : earlier.current) record.insert(file.second);
  for (const auto& file : earlier.previous) record.insert(file.second);
  write_record(record_path(), record);

  if (!earlier.current.empty()) move_to_previous(earlier);
  for (const std::string& name : names_) fs::rename(staged(name), folder_ / name);
  sync_folder(folder_);
}

}  // namespace coppice
