// Puts a job's results in its folder, without ever replacing or removing a file that coppice did not write.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "checkpoint/checkpoint.h"
#include "output/folder/file_record.h"
#include "output/folder/folder_claim.h"

namespace coppice {

// For one thread at a time. A name may start with a subfolder, as in "label_a/model.h5".
//
// The earlier results stay until this job first publishes. Then they move to previous/, in place of those
// that are there; but those of a job that did not finish never displace those of one that did.
class OutputFolder {
 public:
  // fresh: coppice's own files go when the checkpoint is opened, so a job that is refused costs nothing.
  enum class Start : unsigned char { resume, fresh };

  // Throws InputError if the folder cannot be written or is in use.
  OutputFolder(std::filesystem::path folder, Start start);

  const std::filesystem::path& path() const { return folder_; }

  // Whether a search's subfolder must not have this name.
  static bool is_reserved(std::string_view name);

  // Of any folder. Empty unless it is a job's.
  static FileRecord record_in(const std::filesystem::path& folder);

  // One of coppice's own files stays as it is, and stands in for the one that this job would publish. Returns
  // whether `file` is the one with that name.
  bool keep_if_own(const std::string& name, const std::filesystem::path& file);

  // What this job may move or remove, previous/ included.
  std::vector<std::filesystem::path> earlier_results() const;

  // As soon as names are known, and as often as need be: throws InputError if somebody else's file is in the
  // way of one.
  void expect(const std::vector<std::string>& names) const;

  // It must end before this object. Throws InputError as Checkpoint does.
  Checkpoint open_checkpoint(const Identity& identity, Log& log);

  // Where to write a file until it is published.
  std::filesystem::path staged(std::string_view name) const;

  // Move staged files into their place, in order; what this job published before is replaced or stays. If a
  // file has got in the way meanwhile, they throw std::runtime_error, which says where the results are
  // instead.
  void publish_so_far(const std::vector<std::string>& names);  // of a job that goes on, stops or fails
  void publish(const std::vector<std::string>& names);         // the last of a finished job

  // For a file that is kept current while the job runs. If something is in its way, it is left out.
  void refresh(const std::string& name);

 private:
  using OwnFiles = std::map<std::string, std::string>;  // names and fingerprints

  struct Earlier {
    OwnFiles current;
    OwnFiles previous;
  };

  Earlier find_earlier() const;  // throws InputError if they cannot make way
  OwnFiles own_files(const std::filesystem::path& folder) const;
  bool displaces_previous(const Earlier& earlier) const;
  void check_way_is_clear(const std::filesystem::path& folder, const std::string& name) const;
  void discard_if_due();
  void know_only(const OwnFiles& files);
  void retire(Earlier earlier);
  void move_into_place(std::vector<std::string> names);  // throws InputError before it changes anything
  [[noreturn]] void set_aside(const std::string& why) const;
  void save_record() const { write_record(record_path(), record_); }
  std::filesystem::path record_path() const { return claim_.private_folder() / "files"; }

  std::filesystem::path folder_;
  FolderClaim claim_;
  FileRecord record_;
  bool must_discard_;
  bool has_published_ = false;
  OwnFiles staying_;  // by keep_if_own
  OwnFiles kept_;     // in previous/, once this job has published
};

}  // namespace coppice
