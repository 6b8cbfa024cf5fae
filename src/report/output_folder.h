// Puts a job's results in its folder, without ever replacing or removing a file that coppice did not write.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "report/file_record.h"
#include "report/folder_claim.h"

namespace coppice {

class OutputFolder {
 public:
  // `names` are the files that the job will write, in the order that they are to appear. Throws InputError if
  // the folder cannot be written or is in use, or if somebody else's file is in the way.
  OutputFolder(std::filesystem::path folder, std::vector<std::string> names);

  const std::filesystem::path& path() const { return folder_; }
  const std::vector<std::string>& names() const { return names_; }

  // Where to write a file until `publish`.
  std::filesystem::path staged(std::string_view name) const { return claim_.staging_folder() / name; }

  // Moves the earlier results to previous/, and the staged files into their place. If a file has got in the
  // way meanwhile, throws std::runtime_error, which says where the results are instead.
  void publish();

 private:
  using OwnFiles = std::map<std::string, std::string>;  // name and record entry

  struct Earlier {
    OwnFiles current;
    OwnFiles previous;
  };

  Earlier find_earlier() const;  // throws InputError
  void check_way_is_clear(const std::filesystem::path& file, const OwnFiles& own,
                          const FileRecord& record) const;
  void move_to_previous(const Earlier& earlier) const;
  [[noreturn]] void set_aside(const std::string& why) const;
  std::filesystem::path record_path() const { return claim_.private_folder() / "files"; }

  std::filesystem::path folder_;
  std::vector<std::string> names_;
  FolderClaim claim_;
};

}  // namespace coppice
