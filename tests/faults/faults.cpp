// Loaded before the C library, it numbers the calls that change the files under $FAULT_FOLDER, from 0, and at
// call $FAULT_AT does what $FAULT_KIND says:
//
//   kill   ends the process before the call
//   tear   writes a part of the bytes, and then ends it
//   fill   writes a part, and fails that call and all later ones that need room, as a full disk does
//   pause  waits for any signal, if it can make the link $FAULT_MARK; so a test knows how far the job is
//   pause_at_sync  does so at the first sync from that call on
//
// Each call is listed in $FAULT_LOG. SIGUSR2 makes a later allocation fail, and SIGURG only ends a pause.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <new>
#include <string>

namespace {

#define REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

std::atomic<bool> memory_is_out = false;
std::atomic<long> calls = 0;

[[gnu::constructor]] void listen() {
  std::signal(SIGUSR2, [](int) { memory_is_out = true; });
  std::signal(SIGURG, [](int) {});
}

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string path_of(int descriptor) {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored);
}

void add_to_log(const std::string& line) {
  const int log = open(setting("FAULT_LOG").c_str(), O_WRONLY | O_APPEND | O_CREAT, 0666);
  if (log < 0) return;
  static_cast<void>(REAL(write)(log, line.data(), line.size()));
  close(log);
}

// The mark leads to this thread's state, so that a test can wait until it sleeps and no signal is missed.
void pause_once() {
  std::string state = "/proc/";
  state.append(std::to_string(gettid())).append("/stat");
  if (symlink(state.c_str(), setting("FAULT_MARK").c_str()) == 0) pause();
}

// Whether the disk is full. `write_a_part` takes a number that says how much.
template <class Part>
bool meets_full_disk(const char* call, const std::string& name, const Part& write_a_part) {
  const std::string folder = setting("FAULT_FOLDER");
  const std::string path = name.empty() ? "" : std::filesystem::absolute(name).string();
  // A claim is renewed by the clock, so its calls cannot be numbered.
  if (folder.empty() || !path.starts_with(folder) || path.find("/claim ") != std::string::npos) return false;
  const long number = calls++;
  add_to_log(std::string(call) + " " + path + "\n");

  const std::string kind = setting("FAULT_KIND");
  const long at = std::strtol(setting("FAULT_AT").c_str(), nullptr, 10);
  if (number == at) {
    if (kind == "tear" || kind == "fill") write_a_part(static_cast<size_t>(at) * 7919);
    if (kind == "kill" || kind == "tear") std::raise(SIGKILL);
  }
  if (kind == "pause" && number == at) pause_once();
  if (kind == "pause_at_sync" && number >= at && std::string(call) == "sync") pause_once();
  errno = ENOSPC;
  return kind == "fill" && number >= at;
}

bool meets_full_disk(const char* call, const std::string& name) {
  return meets_full_disk(call, name, [](size_t) {});
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
extern "C" {

ssize_t write(int file, const void* data, size_t size) {
  // mpirun writes to a pipe from its signal handlers, where nothing may allocate.
  struct stat facts{};
  if (fstat(file, &facts) != 0 || !S_ISREG(facts.st_mode)) return syscall(SYS_write, file, data, size);
  const auto part = [&](size_t some) { return size > 0 && REAL(write)(file, data, some % size) > 0; };
  return meets_full_disk("write", path_of(file), part) ? -1 : REAL(write)(file, data, size);
}

ssize_t pwrite(int file, const void* data, size_t size, off_t offset) {
  const auto part = [&](size_t some) {
    return size > 0 && REAL(pwrite)(file, data, some % size, offset) > 0;
  };
  return meets_full_disk("write", path_of(file), part) ? -1 : REAL(pwrite)(file, data, size, offset);
}

ssize_t pwrite64(int file, const void* data, size_t size, off64_t offset) {
  return pwrite(file, data, size, offset);
}

int fsync(int file) { return meets_full_disk("sync", path_of(file)) ? -1 : REAL(fsync)(file); }

int rename(const char* from, const char* to) noexcept {
  return meets_full_disk("rename", to) ? -1 : REAL(rename)(from, to);
}

int remove(const char* path) noexcept {
  meets_full_disk("remove", path);  // it needs no room
  return REAL(remove)(path);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

void* operator new(size_t size) {
  void* memory = memory_is_out.exchange(false) ? nullptr : std::malloc(size);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { std::free(memory); }
