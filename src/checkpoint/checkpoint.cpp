#include "checkpoint/checkpoint.h"

#include <fmt/core.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <mutex>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/atomic_file.h"
#include "base/text.h"
#include "checkpoint/frames.h"
#include "checkpoint/identity_file.h"

namespace coppice {
namespace {

namespace fs = std::filesystem;
using ByteVector = std::vector<std::byte>;

// The ending tells a checkpoint's files from the user's, in every format.
constexpr std::string_view ending = ".coppice";
constexpr std::string_view identity_name = "identity.coppice";
constexpr std::string_view journal_name = "journal.coppice";

std::string growing_name(std::string_view key) {
  const XXH128_hash_t hash = XXH3_128bits(key.data(), key.size());
  return fmt::format("{:016x}{:016x}{}", hash.high64, hash.low64, ending);
}

std::vector<std::string> own_names_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().extension() == ending) names.push_back(entry.path().filename());
  }
  return names;
}

void write_whole(const fs::path& path, const ByteVector& bytes) {
  write_atomically(path, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

// Each frame of a growing value is seeded by the checksum of the one before, so none can stand in another's
// place.
struct Tail {
  size_t size = 0;
  uint64_t seed = 0;
};

}  // namespace

struct Checkpoint::State {
  void warn_of_damage(std::string_view part) const {
    log->warn(fmt::format("{} in {} is damaged; what it lacks is computed again", part,
                          in_quotes(folder.string())));
  }

  void read_journal() {
    const ByteVector bytes = readable_bytes(folder / journal_name);
    for (std::span<const std::byte> rest = bytes; !rest.empty();) {
      const std::optional<CheckedFrame> frame = read_frame(rest, seed);
      if (frame) records[std::string(frame->key)].assign(frame->value.begin(), frame->value.end());
      journal_is_damaged = journal_is_damaged || !frame;
      rest = rest.subspan(frame ? frame->size : distance_to_next_frame(rest));
    }
    journal_size = bytes.size();
    if (journal_is_damaged) warn_of_damage("the journal");
  }

  void rewrite_journal() {
    ByteVector bytes;
    for (const auto& [key, value] : records) add_frame(bytes, key, value, seed);
    write_whole(folder / journal_name, bytes);
    journal_size = bytes.size();
    journal_is_damaged = false;
  }

  void prepare_to_write() {
    if (check_claim) check_claim();
    if (journal) return;
    fs::create_directories(folder);
    remove_partial_files(folder);
    if (!identity_is_saved) write_whole(folder / identity_name, identity_bytes);
    if (journal_is_damaged) rewrite_journal();
    journal.emplace(folder / journal_name);
    folder_changed = true;
  }

  void sync_journal() {
    if (journal_changed) journal->sync();
    journal_changed = false;
  }

  // Joins the whole pieces in place, so that a large value is in memory once.
  ByteVector read_growing(std::string_view key, const std::string& name) {
    ByteVector bytes = readable_bytes(folder / name);
    Tail tail{.seed = seed};
    size_t joined = 0;
    while (const std::optional<CheckedFrame> frame =
               read_frame(std::span(bytes).subspan(tail.size), tail.seed)) {
      if (frame->key != key) break;
      std::ranges::copy(frame->value, bytes.data() + joined);
      joined += frame->value.size();
      tail = {tail.size + frame->size, frame->checksum};
    }
    if (tail.size < bytes.size()) warn_of_damage("a fit that was under way");
    growing[name] = tail;
    bytes.resize(joined);
    return bytes;
  }

  void remove_growing(const std::string& name) {
    prepare_to_write();
    sync_journal();  // or a power cut could take both the trees and the result that replaced them
    fs::remove(folder / name);
    growing.erase(name);
    grown.erase(name);
  }

  fs::path folder;
  Log* log = nullptr;
  std::function<void()> check_claim;
  ByteVector identity_bytes;
  uint64_t seed = 0;  // from the identity, so that values are safe to use even when its file is lost
  bool identity_is_saved = false;

  std::mutex mutex;
  std::unordered_map<std::string, ByteVector> records;
  std::optional<FrameFile> journal;  // open from the first write on
  size_t journal_size = 0;
  bool journal_is_damaged = false;
  std::map<std::string, std::optional<Tail>> growing;  // by file name; no tail until the file is read

  // Since the last sync.
  bool journal_changed = false;
  bool folder_changed = false;
  std::set<std::string> grown;
};

Checkpoint::Checkpoint(const fs::path& folder, const Identity& identity, Log& log,
                       std::function<void()> check_claim)
    : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.folder = folder;
  state.log = &log;
  state.check_claim = std::move(check_claim);
  state.identity_bytes = identity_file_bytes(identity);
  state.seed = XXH3_64bits(state.identity_bytes.data(), state.identity_bytes.size());
  add_revision_mark(state.identity_bytes);

  const ByteVector saved = readable_bytes(folder / identity_name);
  const SavedIdentity found = check_identity_file(saved, identity, folder);
  state.identity_is_saved = saved == state.identity_bytes;
  if (found == SavedIdentity::outdated) {
    log.note("the checkpoint is of a version that read this data otherwise, so its fits are grown again");
    discard_checkpoint(folder);
  }
  const std::vector<std::string> names = own_names_in(folder);
  if (found == SavedIdentity::damaged && !names.empty()) {
    log.warn(fmt::format("{} is damaged or missing; only what was saved for this same job is used",
                         in_quotes((folder / identity_name).string())));
  }
  state.read_journal();
  for (const std::string& name : names) {
    if (name != identity_name && name != journal_name) state.growing.try_emplace(name);
  }
}

Checkpoint::Checkpoint() = default;
Checkpoint::Checkpoint(Checkpoint&&) noexcept = default;
Checkpoint::~Checkpoint() = default;

void Checkpoint::record(std::string_view key, std::span<const std::byte> value) {
  if (!state_) return;
  State& state = *state_;
  const std::scoped_lock lock(state.mutex);
  std::string name(key);
  const auto earlier = state.records.find(name);
  if (earlier != state.records.end() && std::ranges::equal(earlier->second, value)) return;
  state.prepare_to_write();
  ByteVector frame;
  add_frame(frame, key, value, state.seed);
  state.journal->write_at(state.journal_size, frame);
  state.journal_size += frame.size();
  state.journal_changed = true;
  state.records[std::move(name)].assign(value.begin(), value.end());
}

std::optional<ByteVector> Checkpoint::find(std::string_view key) const {
  if (!state_) return {};
  const std::scoped_lock lock(state_->mutex);
  const auto found = state_->records.find(std::string(key));
  return found == state_->records.end() ? std::nullopt : std::optional(found->second);
}

void Checkpoint::append(std::string_view key, std::span<const std::byte> piece) {
  if (!state_) return;
  State& state = *state_;
  const std::scoped_lock lock(state.mutex);
  state.prepare_to_write();
  const std::string name = growing_name(key);
  if (!state.growing[name]) state.read_growing(key, name);
  Tail& tail = *state.growing[name];
  ByteVector frame;
  const uint64_t checksum = add_frame(frame, key, piece, tail.seed);
  FrameFile file(state.folder / name);
  file.cut_at(tail.size);
  file.write_at(tail.size, frame);
  state.folder_changed = state.folder_changed || tail.size == 0;
  state.grown.insert(name);
  tail = {tail.size + frame.size(), checksum};
}

ByteVector Checkpoint::load(std::string_view key) {
  if (!state_) return {};
  const std::scoped_lock lock(state_->mutex);
  const std::string name = growing_name(key);
  return state_->growing.contains(name) ? state_->read_growing(key, name) : ByteVector();
}

void Checkpoint::forget(std::string_view key) {
  if (!state_) return;
  const std::scoped_lock lock(state_->mutex);
  const std::string name = growing_name(key);
  if (state_->growing.contains(name)) state_->remove_growing(name);
}

void Checkpoint::forget_all_but(const std::set<std::string>& keys) {
  if (!state_) return;
  const std::scoped_lock lock(state_->mutex);
  std::set<std::string> unwanted;
  for (const auto& entry : state_->growing) unwanted.insert(entry.first);
  for (const std::string& key : keys) unwanted.erase(growing_name(key));
  for (const std::string& name : unwanted) state_->remove_growing(name);
}

void Checkpoint::sync() {
  if (!state_) return;
  State& state = *state_;
  const std::scoped_lock lock(state.mutex);
  state.prepare_to_write();
  state.sync_journal();
  for (const std::string& name : state.grown) FrameFile(state.folder / name).sync();
  state.grown.clear();
  if (std::exchange(state.folder_changed, false)) {
    sync_folder(state.folder);
    sync_folder(state.folder / "..");
  }
}

void discard_checkpoint(const fs::path& folder) {
  // The identity goes last, so that what a kill leaves is still known for what it is.
  for (const std::string& name : own_names_in(folder)) {
    if (name != identity_name) fs::remove(folder / name);
  }
  if (fs::is_directory(folder)) fs::remove(folder / identity_name);
  remove_partial_files(folder);
  rmdir(folder.c_str());
}

}  // namespace coppice
