#include "cli/output_file.h"

#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <system_error>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/file_stamp.h"
#include "base/text.h"
#include "cli/predict_models.h"
#include "comm/bytes.h"
#include "comm/views.h"
#include "io/files/input_files.h"
#include "io/hdf5_api/file.h"
#include "io/hdf5_api/other_files.h"
#include "io/source/variables.h"
#include "output/files/result_files.h"

namespace coppice {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view is_read = "which this command reads";

bool ends_in_extension(std::string_view word) {
  const size_t dot = word.rfind('.');
  const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) != 0; };
  return dot != std::string_view::npos && dot + 1 < word.size() &&
         std::ranges::all_of(word.substr(dot + 1), is_plain);
}

// The query is not run for this, so whatever looks like a file's name counts, in quotes or not.
std::vector<std::string> entries_of(const DataSpec& data) {
  std::vector<std::string> entries;
  for (const auto* role : {&data.train, &data.validation, &data.test})
    entries.insert(entries.end(), role->begin(), role->end());
  const std::string query = data.sql_per_file.value_or("");
  for (const std::string_view separators : {"'\"", "'\" \t\n(),;"}) {
    for (size_t begin = 0, end = 0; begin < query.size(); begin = end + 1) {
      end = std::min(query.find_first_of(separators, begin), query.size());
      std::string word = query.substr(begin, end - begin);
      if (ends_in_extension(word)) entries.push_back(std::move(word));
    }
  }
  return entries;
}

// A path that cannot be listed is left for its reader to refuse.
std::vector<InputFile> files_of(const std::string& entry) {
  try {
    return list_files(entry);
  } catch (const InputError&) {
    return {};
  }
}

// Collective. Where the relative paths of a model's job may have started: here, where its output folder says,
// or above the model, if the whole project has moved.
std::set<fs::path> training_directories(Comm& comm, std::span<const fs::path> models) {
  std::set<std::string> directories = {""};
  std::error_code ignored;
  for (fs::path folder = models.empty() ? "" : fs::canonical(models[0], ignored);
       folder.has_relative_path();) {
    folder = folder.parent_path();
    directories.insert({folder.string(), OutputFolder::record_in(folder).directory});
  }
  broadcast_value(comm, directories);
  return {directories.begin(), directories.end()};
}

bool is_model(const fs::path& path) {
  try {
    const hdf5::Handle file = hdf5::open_file(path);
    return hdf5::has_attribute(file, "format_version") && hdf5::has_attribute(file, "numerics_version");
  } catch (const hdf5::Error&) {
    return false;
  }
}

void check_may_replace(const std::string& given, const fs::path& output) {
  const auto refuse = [&](std::string_view what) {
    throw InputError("--output {} {}; choose another name", in_quotes(given), what);
  };
  if (!fs::is_regular_file(output)) refuse("is there but is not a plain file");
  if (is_model(output)) refuse("would replace a model");
  if (is_result_file(output)) refuse("would replace one of a job's results");
}

}  // namespace

struct DoomedFiles::Input {
  fs::path path;
  std::string_view why;
};

DoomedFiles::DoomedFiles(Comm& comm, std::string subject, std::span<const fs::path> files)
    : comm_(comm), subject_(std::move(subject)) {
  std::vector<FileStamp> stamps;
  for (const fs::path& file : files) {
    if (const std::optional<FileStamp> stamp = stamp_of_file(file)) stamps.push_back(*stamp);
  }
  std::ranges::sort(stamps);
  stamps_ = all_gather_joined(comm, stamps);
  comm.broadcast(subject_);
  has_hdf5_ = comm.max(int64_t{std::ranges::any_of(files, hdf5::is_hdf5)}) != 0;
}

DoomedFiles DoomedFiles::of_output(Comm& comm, const std::string& given, const CommandInputs& inputs) {
  fs::path output;
  std::vector<fs::path> replaced;
  comm.agree([&] {
    if (!comm.is_root()) return;
    try {
      output = expand_variables(given);
      if (fs::exists(output)) {
        output = replaced.emplace_back(fs::canonical(output));
        check_may_replace(given, output);
      }
      const AtomicFile trial(output);  // before the long work
    } catch (const std::system_error& error) {
      throw InputError(
          "cannot write --output {}: {}; name a file in a folder that exists and that you may write to",
          in_quotes(given), error.code().message());
    }
  });
  DoomedFiles doomed(comm, "--output " + in_quotes(given), replaced);
  doomed.output_ = output;
  doomed.spare(inputs);
  return doomed;
}

DoomedFiles DoomedFiles::of_results(Comm& comm, const OutputFolder* folder, const CommandInputs& inputs) {
  DoomedFiles doomed(comm, folder != nullptr ? "a run in " + in_quotes(folder->path().string()) : "",
                     folder != nullptr ? folder->earlier_results() : std::vector<fs::path>());
  doomed.spare(inputs);
  return doomed;
}

void DoomedFiles::spare(const CommandInputs& inputs) const {
  if (stamps_.empty()) return;
  std::vector<Input> all;
  const auto add = [&](const std::string& entry, std::string_view why) {
    for (const InputFile& file : files_of(entry)) all.push_back({file.path, why});
  };
  for (const fs::path& file : inputs.files) all.push_back({file, is_read});
  for (const std::string& entry : entries_of(inputs.data))
    add(entry, std::ranges::count(inputs.data.train, entry) > 0 ? is_read : "which the job reads");
  if (inputs.models != nullptr) {
    for (const fs::path& file : inputs.models->files) all.push_back({file, is_read});
    const std::set<fs::path> directories = training_directories(comm_, inputs.models->files);
    for (const std::string& entry : entries_of(inputs.models->trained_on)) {
      // A variable may have had any value then, so whatever ends as the entry does is spared.
      const std::string ending = entry.substr(entry.rfind('}') + 1);
      if (entry.find("${") != std::string::npos && ends_in_extension(ending) && !output_.empty() &&
          fnmatch(("*" + ending).c_str(), output_.c_str(), 0) == 0 && files_of(entry).empty()) {
        all.push_back({output_, "which the model may have been trained or scored on"});
      }
      std::set<fs::path> places;
      for (const fs::path& directory : directories)
        places.insert(entry.starts_with('$') ? fs::path(entry) : directory / entry);
      for (const fs::path& place : places) add(place, "which the model was trained or scored on");
    }
  }
  spare(all);
}

void DoomedFiles::spare(std::span<const std::string> query_files) const {
  if (stamps_.empty()) return;
  std::vector<Input> inputs;
  for (const std::string& file : query_files) inputs.push_back({file, "which data.sql_per_file reads"});
  spare(inputs);
}

void DoomedFiles::spare(std::span<const Input> inputs) const {
  std::vector<FileStamp> seen;
  for (const Input& input : inputs) seen.push_back(stamp_of_file(input.path).value_or(FileStamp()));
  const auto check = [&](const FileStamp& stamp, const fs::path& path, std::string_view why) {
    if (!std::ranges::binary_search(stamps_, stamp)) return;
    throw InputError("{} would replace {}{}, {}; choose another --output", subject_, in_quotes(path.string()),
                     comm_.is_root() ? "" : fmt::format(" of rank {}", comm_.rank()), why);
  };
  // The ranks that see the same files share the work of looking into them.
  std::vector<int> sharers;
  for (std::vector<int>& ranks : ranks_by_view(comm_, std::as_bytes(std::span(seen)))) {
    if (std::ranges::binary_search(ranks, comm_.rank())) sharers = std::move(ranks);
  }
  comm_.agree([&] {
    for (size_t index = 0; index < inputs.size(); ++index) {
      const auto& [path, why] = inputs[index];
      check(seen[index], path, why);
      // An empty file may be a pipe, which cannot be read twice.
      if (!has_hdf5_ || seen[index].bytes == 0 || sharers[index % sharers.size()] != comm_.rank()) continue;
      for (const std::string& other : hdf5::files_behind(path)) {
        check(stamp_of_file(other).value_or(FileStamp()), other,
              fmt::format("which holds data of {}", in_quotes(path.string())));
      }
    }
  });
}

}  // namespace coppice
