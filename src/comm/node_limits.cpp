#include "comm/node_limits.h"

#include <fmt/core.h>
#include <malloc.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <span>
#include <string>
#include <string_view>
#include <thread>

namespace coppice {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kib = 1024;
constexpr int64_t mib = kib * kib;

// Room for 8,192 CPUs, the most that Linux can be built for.
using CpuMask = std::array<cpu_set_t, 8>;

// Empty if the file is missing.
std::vector<std::string> words_of(const fs::path& path) {
  std::vector<std::string> words;
  std::ifstream file(path);
  for (std::string word; file >> word;) words.push_back(word);
  return words;
}

// Nothing for "max", -1 and 0, which all mean no limit.
std::optional<int64_t> positive_number(std::string_view text) {
  int64_t number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  if (parsed.ec != std::errc() || number <= 0) return std::nullopt;
  return number;
}

std::optional<int64_t> number_in_file(const fs::path& path, size_t word = 0) {
  const auto words = words_of(path);
  return word < words.size() ? positive_number(words[word]) : std::nullopt;
}

std::optional<int64_t> number_after(std::string_view key, const fs::path& path) {
  const auto words = words_of(path);
  const auto found = std::ranges::find(words, key);
  return words.end() - found >= 2 ? positive_number(found[1]) : std::nullopt;
}

std::optional<int64_t> number_in_environment(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? positive_number(text) : std::nullopt;
}

// A spare thread asks for every CPU, and the kernel grants those of the process's cpuset.
int count_unbound_cpus() {
  size_t count = 1;
  std::thread([&count] {
    CpuMask all{};
    std::ranges::fill(std::as_writable_bytes(std::span(all)), std::byte{0xff});
    sched_setaffinity(0, sizeof all, all.data());  // if refused, the present binding is the limit
    count = own_cpus().size();
  }).join();
  return static_cast<int>(count);
}

int count_cpus_per_core(const fs::path& root) {
  const auto cpu = fmt::format("cpu{}", own_cpus().front());
  int count = 0;
  for (const std::string& mask :
       words_of(root / "sys/devices/system/cpu" / cpu / "topology/thread_siblings")) {
    for (const char& message : mask) {
      unsigned digit = 0;  // stays 0 for a comma
      std::from_chars(&message, &message + 1, digit, 16);
      count += std::popcount(digit);
    }
  }
  return std::max(count, 1);
}

// The process's cgroups for `controller` and their ancestors, whose limits bind too, in versions 1 and 2. A
// container may show only the top one.
std::vector<fs::path> cgroup_folders(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream file(root / "proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, path);) {
    fs::path folder = root / "sys/fs/cgroup";
    if (!controllers.empty()) {
      if (fmt::format(",{},", controllers).find(fmt::format(",{},", controller)) == std::string::npos)
        continue;
      folder /= controller;
    }
    folders.push_back(folder);
    for (const fs::path& step : fs::path(path).relative_path()) folders.push_back(folder /= step);
  }
  return folders;
}

std::optional<double> read_cpu_quota(const fs::path& root) {
  std::optional<double> least;
  const auto lower_to = [&least](std::optional<int64_t> quota, std::optional<int64_t> period) {
    if (!quota || !period) return;
    const double cpus = static_cast<double>(*quota) / static_cast<double>(*period);
    least = std::min(least.value_or(cpus), cpus);
  };
  for (const fs::path& folder : cgroup_folders(root, "cpu")) {
    lower_to(number_in_file(folder / "cpu.max", 0), number_in_file(folder / "cpu.max", 1));
    lower_to(number_in_file(folder / "cpu.cfs_quota_us"), number_in_file(folder / "cpu.cfs_period_us"));
  }
  return least;
}

int64_t read_memory_bytes(const fs::path& root) {
  int64_t least = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  const auto lower_to = [&least](std::optional<int64_t> amount, int64_t unit) {
    if (amount && *amount <= least / unit) least = *amount * unit;
  };

  lower_to(number_after("MemTotal:", root / "proc/meminfo"), kib);
  lower_to(number_after("MemAvailable:", root / "proc/meminfo"), kib);
  for (const fs::path& folder : cgroup_folders(root, "memory")) {
    lower_to(number_in_file(folder / "memory.max"), 1);
    lower_to(number_in_file(folder / "memory.limit_in_bytes"), 1);
  }
  // Not every site enforces Slurm's limits through a cgroup.
  lower_to(number_in_environment("SLURM_MEM_PER_NODE"), mib);
  if (const auto cpus = number_in_environment("SLURM_CPUS_ON_NODE")) {
    lower_to(number_in_environment("SLURM_MEM_PER_CPU"), *cpus * mib);
  }
  return least;
}

}  // namespace

CpuList own_cpus() {
  CpuMask mask{};
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) return {0};
  CpuList cpus;
  for (size_t cpu = 0; cpu < 8 * sizeof mask; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

NodeLimits read_node_limits(const fs::path& root) {
  NodeLimits limits{.cpus = count_unbound_cpus(),
                    .cpus_per_core = count_cpus_per_core(root),
                    .cpu_quota = read_cpu_quota(root),
                    .memory_bytes = read_memory_bytes(root)};
  if (const auto cpus = number_in_environment("SLURM_CPUS_PER_TASK"))
    limits.cpus_per_task = static_cast<int>(*cpus);
  return limits;
}

// Not getrusage, whose peak includes that of the process that started this one.
int64_t resident_bytes() {
  malloc_trim(0);  // memory that has been freed is there to be used again
  return number_after("VmRSS:", "/proc/self/status").value_or(0) * kib;
}

int64_t peak_resident_bytes() { return number_after("VmHWM:", "/proc/self/status").value_or(0) * kib; }

}  // namespace coppice
