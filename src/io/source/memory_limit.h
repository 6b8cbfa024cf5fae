// Holds a rank to its memory while it reads, which is before there is a plan.
#pragma once

#include <string>
#include <string_view>

#include "io/source/file_table.h"

namespace coppice {

// Short text lies within its string. The allocator adds a word to any other, and rounds it up.
inline int64_t heap_bytes(const std::string& text) {
  return text.size() < 16 ? 0 : (std::ssize(text) + 24) / 16 * 16;
}

// What a category takes in a dictionary, and at the peak while the ranks count it.
inline int64_t dictionary_bytes(const std::string& value) {
  return int64_t{sizeof(std::string)} + 1 + heap_bytes(value);
}
inline int64_t counting_bytes(const std::string& value) { return 128 + 2 * heap_bytes(value); }

// glibc keeps freed blocks, which would then count beside the slab.
void return_freed_memory();

// An allocator keeps tens of megabytes of freed memory for each thread. This makes them a small share of a
// tight limit.
void keep_little_freed_memory(int64_t limit_bytes, int threads);

// Not collective. Throws InputError unless the rank has room for `more_bytes` beside what it holds now.
// `work` is such as "binning data.train", and `remedy` is what would help beside more memory.
void require_room(const Reading& reading, int64_t more_bytes, std::string_view work, std::string_view remedy);

}  // namespace coppice
