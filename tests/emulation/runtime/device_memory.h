// The emulated GPU's memory: a range of addresses that faults unless the GPU is running.
#pragma once

#include <cstddef>
#include <map>

namespace coppice::emulation {

class DeviceMemory {
 public:
  static constexpr size_t total_bytes = size_t{4} << 30U;

  // Opens the memory for as long as it lives.
  struct Access {
    Access();
    Access(const Access&) = delete;
    Access& operator=(const Access&) = delete;
    ~Access();
  };

  static DeviceMemory& instance();

  // The host keeps the books at once, while a block's life begins and ends in stream order, with Access.
  void* allocate(size_t bytes);  // null if there is no room
  size_t release(void* data);    // returns its size
  static void begin_life(void* data, size_t bytes);
  static void end_life(void* data, size_t bytes);

  bool holds(const void* data, size_t bytes) const;  // within one block
  size_t used_bytes() const;

 private:
  DeviceMemory();

  std::byte* base_;
  std::map<const std::byte*, size_t> blocks_;
};

}  // namespace coppice::emulation
