// An array in device memory, which only ever grows.
#pragma once

#include "kernels/cuda/stream.h"

namespace coppice::cuda {

template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(Stream& stream) : stream_(&stream) {}

  T* data() const { return static_cast<T*>(block_.get()); }
  int64_t capacity() const {
    return block_ ? static_cast<int64_t>(block_.get_deleter().bytes / sizeof(T)) : 0;
  }

  // Makes room for `count` elements, and may lose those that are there.
  void reserve(int64_t count) {
    if (count <= capacity()) return;
    block_.reset();
    block_ = stream_->memory().take(count * sizeof(T));
  }

  // Makes room for `count` elements, and keeps those that are there.
  void grow(int64_t count) {
    if (count <= capacity()) return;
    MemoryPool::Block bigger = stream_->memory().take(larger(count, 2 * capacity()) * sizeof(T));
    stream_->copy(bigger.get(), data(), capacity() * sizeof(T));
    block_ = std::move(bigger);
  }

  void assign(std::span<const T> values) {
    reserve(std::ssize(values));
    stream_->upload(data(), std::as_bytes(values));
  }

 private:
  Stream* stream_;
  MemoryPool::Block block_;
};

}  // namespace coppice::cuda
