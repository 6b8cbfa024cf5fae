#include "io/source/memory_limit.h"

#include <malloc.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "comm/node_limits.h"

namespace coppice {

void return_freed_memory() { malloc_trim(0); }

void keep_little_freed_memory(int64_t limit_bytes, int threads) {
  constexpr int64_t ample_for_a_thread = int64_t{1} << 30;
  const int64_t share = limit_bytes / threads;
  if (share >= ample_for_a_thread) return;
  const auto largest_kept_block = static_cast<int>(std::max<int64_t>(share / 128, 128 << 10));
  mallopt(M_MMAP_THRESHOLD, largest_kept_block);
  mallopt(M_TRIM_THRESHOLD, 2 * largest_kept_block);
}

void require_room(const Reading& reading, int64_t more_bytes, std::string_view work,
                  std::string_view remedy) {
  const int64_t limit = reading.memory_bytes;
  // The peak is quicker to tell, and settles it for nearly every job.
  if (limit == 0 || peak_resident_bytes() + more_bytes <= limit) return;
  const int64_t needed = std::max(peak_resident_bytes(), resident_bytes() + more_bytes);
  if (needed <= limit) return;
  throw InputError(
      "a rank may use {} of memory, and {} takes at least {}; {}, or raise run.memory_limit if there is more",
      bytes_text(limit), work, bytes_text(needed), remedy);
}

}  // namespace coppice
