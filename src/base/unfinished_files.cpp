#include "base/unfinished_files.h"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <mutex>
#include <string>

namespace coppice {
namespace {

// A signal handler can take no lock, so the list only grows, and a slot that it has claimed is never reused.
struct Slot {
  enum class State : unsigned char { free, in_use, claimed };

  std::atomic<State> state = State::free;
  std::string path;
  Slot* next = nullptr;

  bool change(State from, State to) { return state.compare_exchange_strong(from, to); }
};

std::atomic<Slot*> first_slot = nullptr;
std::mutex writing;

}  // namespace

void note_unfinished(const std::filesystem::path& path) {
  const std::scoped_lock lock(writing);
  Slot* slot = first_slot;
  while (slot != nullptr && slot->state != Slot::State::free) slot = slot->next;
  if (slot == nullptr) first_slot = slot = new Slot{.next = first_slot};
  slot->path = path;
  slot->state = Slot::State::in_use;
}

void forget_unfinished(const std::filesystem::path& path) {
  const std::scoped_lock lock(writing);
  for (Slot* slot = first_slot; slot != nullptr; slot = slot->next) {
    if (slot->path == path.native() && slot->change(Slot::State::in_use, Slot::State::free)) return;
  }
}

void remove_unfinished_files() noexcept {
  const int interrupted_errno = errno;
  for (Slot* slot = first_slot; slot != nullptr; slot = slot->next) {
    if (slot->change(Slot::State::in_use, Slot::State::claimed)) unlink(slot->path.c_str());
  }
  errno = interrupted_errno;
}

}  // namespace coppice
