#include "device_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "common.h"

namespace coppice::emulation {
namespace {

constexpr size_t alignment = 256;
constexpr size_t guard_bytes = 1024;
// Of a large block only the start is poisoned, as a small job never touches most of its histogram pool.
constexpr size_t most_poisoned_bytes = size_t{8} << 20U;

size_t footprint(size_t bytes) { return (bytes + alignment - 1) / alignment * alignment + guard_bytes; }

void protect(void* base, int rights) {
  require(mprotect(base, DeviceMemory::total_bytes, rights) == 0, "mprotect failed");
}

}  // namespace

DeviceMemory::Access::Access() { protect(instance().base_, PROT_READ | PROT_WRITE); }
DeviceMemory::Access::~Access() { protect(instance().base_, PROT_NONE); }

DeviceMemory& DeviceMemory::instance() {
  static DeviceMemory memory;
  return memory;
}

DeviceMemory::DeviceMemory() {
  void* base = mmap(nullptr, total_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(base != MAP_FAILED, "mmap failed");
  base_ = static_cast<std::byte*>(base);
}

void* DeviceMemory::allocate(size_t bytes) {
  if (bytes > total_bytes) return nullptr;
  size_t offset = guard_bytes;
  for (const auto& [begin, size] : blocks_) {
    if (base_ + offset + footprint(bytes) <= begin) break;
    offset = (begin - base_) + footprint(size);
  }
  if (offset + footprint(bytes) > total_bytes) return nullptr;
  blocks_.emplace(base_ + offset, bytes);
  return base_ + offset;
}

size_t DeviceMemory::release(void* data) {
  const auto block = blocks_.extract(static_cast<std::byte*>(data));
  require(!block.empty(), "freeing what is not a block of device memory");
  return block.mapped();
}

void DeviceMemory::begin_life(void* data, size_t bytes) {
  auto* begin = static_cast<std::byte*>(data);
  __asan_poison_memory_region(begin - guard_bytes, guard_bytes);
  __asan_poison_memory_region(begin + bytes / alignment * alignment, footprint(bytes % alignment));
  __asan_unpoison_memory_region(begin, bytes);
  std::memset(begin, poison_byte, std::min(bytes, most_poisoned_bytes));
}

void DeviceMemory::end_life(void* data, size_t bytes) {
  __asan_poison_memory_region(data, std::min(bytes, most_poisoned_bytes));
}

bool DeviceMemory::holds(const void* data, size_t bytes) const {
  const auto* begin = static_cast<const std::byte*>(data);
  auto block = blocks_.upper_bound(begin);
  if (block == blocks_.begin()) return false;
  --block;
  return begin + bytes <= block->first + block->second;
}

size_t DeviceMemory::used_bytes() const {
  size_t used = 0;
  for (const auto& [begin, size] : blocks_) used += size;
  return used;
}

}  // namespace coppice::emulation
