// A large array that is not initialised, so that its pages cost nothing until they are used.
#pragma once

#include <sys/mman.h>

#include <cstdlib>
#include <memory>
#include <new>

#include "kernels/api/portable.h"

namespace coppice {

template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(int64_t size) { reserve(size); }

  // Makes room for `size` elements. Growing loses the contents.
  void reserve(int64_t size) { reserve(size, size * sizeof(T) >= 2 * huge_page ? huge_page : cache_line); }
  void reserve_in_huge_pages(int64_t size) { reserve(size, huge_page); }

  T* data() const { return data_.get(); }

 private:
  static constexpr size_t cache_line = 64;
  static constexpr size_t huge_page = size_t{2} << 20U;

  void reserve(int64_t size, size_t alignment) {
    if (size <= capacity_) return;
    const size_t bytes = divide_up(static_cast<size_t>(size) * sizeof(T), alignment) * alignment;
    data_.reset();
    capacity_ = 0;
    data_.reset(static_cast<T*>(std::aligned_alloc(alignment, bytes)));
    if (!data_) throw std::bad_alloc();
    if (alignment == huge_page) madvise(data_.get(), bytes, MADV_HUGEPAGE);  // a hint, which may be declined
    capacity_ = size;
  }

  struct Free {
    void operator()(T* memory) const { std::free(memory); }
  };
  std::unique_ptr<T, Free> data_;
  int64_t capacity_ = 0;
};

}  // namespace coppice
