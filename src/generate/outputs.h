// Where generated rows go: a new file, or the files of a new or empty folder.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>
#include <vector>

#include "generate/generate.h"

namespace coppice {

std::string output_extension(const Generation& generation);  // in lower case, without the dot

// The flag --format if it is given, and else the first. Throws InputError.
std::string chosen_format(const Generation& generation, std::initializer_list<std::string_view> formats);

// Throws InputError.
void refuse_flag(bool is_given, std::string_view flag, std::string_view where);

std::vector<RowRange> cut_rows(RowRange rows, int64_t part_rows);

// Consecutive ranks get consecutive, nearly equal shares.
RowRange own_share(const Comm& comm, int64_t items);

// Collective. Rank 0 checks that there is no such file, and makes its folder.
void prepare_new_file(Comm& comm, const std::filesystem::path& path);

// Collective. All ranks spell lines, about `lane_rows` at a time, and rank 0 writes them in order.
void write_lines(const Rounds& rounds, const Generation& generation, const std::string& header,
                 int64_t lane_rows, const std::function<std::string(RowRange)>& spell);

// Each rank writes to its own disk, which may be the others' too. Files wait in a subfolder that readers
// skip, until all ranks are done.
class NewFolder {
 public:
  NewFolder(Comm& comm, std::filesystem::path folder);  // collective
  NewFolder(const NewFolder&) = delete;
  NewFolder& operator=(const NewFolder&) = delete;
  ~NewFolder();

  std::filesystem::path draft_of(const std::filesystem::path& name) const;  // makes its folders
  void publish();                                                           // collective

 private:
  Comm& comm_;
  std::filesystem::path folder_;
  std::filesystem::path drafts_;
  bool should_remove_folder_ = false;
};

}  // namespace coppice
