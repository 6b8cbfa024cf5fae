#include "generate/outputs.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <random>
#include <utility>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/text.h"

namespace coppice {
namespace fs = std::filesystem;

std::string output_extension(const Generation& generation) {
  const std::string extension = generation.output.extension();
  return lower_case(extension.empty() ? extension : extension.substr(1));
}

std::string chosen_format(const Generation& generation, std::initializer_list<std::string_view> formats) {
  if (!generation.format) return std::string(*formats.begin());
  if (std::ranges::find(formats, *generation.format) != formats.end()) return *generation.format;
  throw InputError("--format {} does not fit this shape and --output {}; use {}",
                   in_quotes(*generation.format), in_quotes(generation.output.string()),
                   fmt::join(formats, " or "));
}

void refuse_flag(bool is_given, std::string_view flag, std::string_view where) {
  if (is_given) throw InputError("{} does not apply to {}; leave it out", flag, where);
}

std::vector<RowRange> cut_rows(RowRange rows, int64_t part_rows) {
  std::vector<RowRange> parts;
  for (int64_t row = rows.begin; row < rows.end; row += part_rows)
    parts.push_back({row, std::min(rows.end, row + part_rows)});
  return parts;
}

RowRange own_share(const Comm& comm, int64_t items) {
  return {divide_up<int64_t>(items * comm.rank(), comm.size()),
          divide_up<int64_t>(items * (comm.rank() + 1), comm.size())};
}

void prepare_new_file(Comm& comm, const fs::path& path) {
  agree_on_writing(comm, [&] {
    if (!comm.is_root()) return;
    if (fs::exists(fs::symlink_status(path))) {
      throw InputError("--output {} is there already; remove it, or choose another name",
                       in_quotes(path.string()));
    }
    if (path.has_parent_path()) fs::create_directories(path.parent_path());
  });
}

void write_lines(const Rounds& rounds, const Generation& generation, const std::string& header,
                 int64_t lane_rows, const std::function<std::string(RowRange)>& spell) {
  Comm& comm = rounds.comm;
  std::optional<AtomicFile> file;
  agree_on_writing(comm, [&] {
    if (comm.is_root()) file.emplace(generation.output).write(header);
  });
  // In each round, every rank has the next stretch of rows, and each of its lanes one task of that.
  std::vector<RowRange> tasks;
  const int64_t rank_rows = lane_rows * rounds.threads;
  for (int64_t row = rank_rows * comm.rank(); row < generation.rows; row += rank_rows * comm.size()) {
    std::ranges::copy(cut_rows({row, std::min(generation.rows, row + rank_rows)}, lane_rows),
                      std::back_inserter(tasks));
  }
  std::vector<std::string> texts(rounds.threads);
  const auto write_round = [&] {
    std::string text;
    for (std::string& more : texts) text += std::exchange(more, "");
    for (int source = 0; source < comm.size(); ++source) {
      if (source > 0 && source == comm.rank()) comm.send(std::as_bytes(std::span(text)), 0);
      if (source > 0 && comm.is_root()) {
        const Bytes received = comm.receive(source);
        text.assign(reinterpret_cast<const char*>(received.data()), received.size());
      }
      agree_on_writing(comm, [&] {
        if (file) file->write(text);
      });
    }
  };
  rounds.run(
      tasks, lane_rows, [&](const LaneRows& some) { texts[some.task % texts.size()] = spell(some.rows); },
      write_round);
  agree_on_writing(comm, [&] {
    if (file) file->commit();
  });
}

NewFolder::NewFolder(Comm& comm, fs::path folder) : comm_(comm), folder_(std::move(folder)) {
  agree_on_writing(comm, [&] {
    should_remove_folder_ = !fs::exists(fs::symlink_status(folder_));
    if (should_remove_folder_ || (fs::is_directory(folder_) && fs::is_empty(folder_))) return;
    throw InputError(
        "--output {} is there already, and is not an empty folder; remove it, or choose another name",
        in_quotes(folder_.string()));
  });
  std::random_device random;
  drafts_ = folder_ / fmt::format("_coppice-unfinished-{:08x}{:08x}", random(), random());
}

NewFolder::~NewFolder() {
  std::error_code ignored;
  fs::remove_all(drafts_, ignored);
  if (should_remove_folder_) rmdir(folder_.c_str());
}

fs::path NewFolder::draft_of(const fs::path& name) const {
  fs::path path = drafts_ / name;
  fs::create_directories(path.parent_path());
  return path;
}

void NewFolder::publish() {
  agree_on_writing(comm_, [&] {
    if (!fs::exists(drafts_)) return;
    const std::vector<fs::directory_entry> entries(fs::recursive_directory_iterator(drafts_), {});
    for (const fs::directory_entry& entry : entries) {
      const fs::path place = folder_ / entry.path().lexically_relative(drafts_);
      if (entry.is_directory()) {
        fs::create_directory(place);
      } else {
        fs::rename(entry.path(), place);
      }
    }
  });
  should_remove_folder_ = false;
}

}  // namespace coppice
