#include "io/hdf5_api/lzf.h"

#include <lzf.h>

#include <algorithm>
#include <cerrno>
#include <limits>

namespace coppice::hdf5 {
namespace {

constexpr size_t most_chunk_bytes = std::numeric_limits<unsigned>::max();

// The third setting is a chunk's size. It may be absent, and is too small for text of variable length.
size_t unpack_chunk(unsigned flags, size_t setting_count, const unsigned* settings, size_t packed_bytes,
                    size_t* buffer_bytes, void** buffer) {
  if ((flags & H5Z_FLAG_REVERSE) == 0 || packed_bytes == 0) return 0;
  size_t room = std::max<size_t>(packed_bytes, setting_count > 2 ? settings[2] : 0);
  for (bool lacks_room = true; lacks_room; room = std::min(2 * room, most_chunk_bytes)) {
    auto* chunk = static_cast<std::byte*>(H5allocate_memory(room, false));
    if (chunk == nullptr) return 0;
    const size_t bytes = unpack_lzf({static_cast<const std::byte*>(*buffer), packed_bytes}, {chunk, room});
    if (bytes > 0) {
      H5free_memory(*buffer);
      *buffer = chunk;
      *buffer_bytes = room;
      return bytes;
    }
    lacks_room = errno == E2BIG && room < most_chunk_bytes;
    H5free_memory(chunk);
  }
  return 0;
}

}  // namespace

size_t unpack_lzf(std::span<const std::byte> packed, std::span<std::byte> to) {
  return lzf_decompress(packed.data(), static_cast<unsigned>(packed.size()), to.data(),
                        static_cast<unsigned>(to.size()));
}

void register_lzf() {
  static constexpr H5Z_class2_t filter{.version = H5Z_CLASS_T_VERS,
                                       .id = lzf_filter,
                                       .encoder_present = 0,
                                       .decoder_present = 1,
                                       .name = "lzf",
                                       .filter = unpack_chunk};
  H5Zregister(&filter);  // if this fails, a dataset that needs the filter says so
}

}  // namespace coppice::hdf5
