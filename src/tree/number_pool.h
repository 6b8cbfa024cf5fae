// Hands out small numbers, the last freed first, so that the memory they stand for is still in the cache.
#pragma once

#include <cstdint>
#include <vector>

namespace coppice {

class NumberPool {
 public:
  // The numbers below `taken` start out in use.
  void reset(std::int32_t taken) {
    next_ = taken;
    freed_.clear();
  }

  std::int32_t in_use() const { return next_ - static_cast<std::int32_t>(freed_.size()); }

  std::int32_t take() {
    if (freed_.empty()) return next_++;
    const std::int32_t number = freed_.back();
    freed_.pop_back();
    return number;
  }

  void free(std::int32_t number) { freed_.push_back(number); }

 private:
  std::int32_t next_ = 0;
  std::vector<std::int32_t> freed_;
};

}  // namespace coppice
