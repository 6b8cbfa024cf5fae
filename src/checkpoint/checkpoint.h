// What a rerun resumes from: values under keys, in one folder that one process writes.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/log.h"

namespace coppice {

// What the saved values depend on.
struct Identity {
  std::map<std::string, std::string> parts;  // such as {"the data", digest}; messages show the names
  // The part that version 0.1.0 may have found otherwise for this same job, if any. Its checkpoint is then
  // replaced rather than refused.
  std::string revised_part;
};

// Any thread may call. What is torn or corrupt reads as absent, with a warning. A write that fails throws
// std::system_error and leaves the earlier state usable.
class Checkpoint {
 public:
  // The caller holds the claim on the output folder. Throws InputError if the format is newer than this
  // program's, or if `identity` differs from the saved one; it then says what differs, and names --fresh.
  // Nothing is made on the disk until the first write or `sync`. `check_claim` is called before each write,
  // and throws to forbid it.
  Checkpoint(const std::filesystem::path& folder, const Identity& identity, Log& log,
             std::function<void()> check_claim = {});
  Checkpoint();  // saves nothing
  Checkpoint(Checkpoint&&) noexcept;
  ~Checkpoint();

  // Small values that are final, such as a finished fit's scores. They reach the journal at once, so that
  // they outlive the process, and the disk by the next `sync`. A key's last value counts.
  void record(std::string_view key, std::span<const std::byte> value);
  std::optional<std::vector<std::byte>> find(std::string_view key) const;

  // Large values that grow, such as the trees of a fit in flight. `load` gives the pieces, joined, up to the
  // first that is damaged, and the next `append` goes on from there.
  void append(std::string_view key, std::span<const std::byte> piece);
  std::vector<std::byte> load(std::string_view key);
  void forget(std::string_view key);
  void forget_all_but(const std::set<std::string>& keys);

  void sync();  // all of the above now outlasts a power cut

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Removes a checkpoint's files, of any format, and then the folder if nothing else is in it.
void discard_checkpoint(const std::filesystem::path& folder);

}  // namespace coppice
