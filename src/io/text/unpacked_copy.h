// A compressed file can only be read from its start, by one thread, in every pass. A plain copy can be
// shared.
#pragma once

#include <span>

#include "io/source/file_table.h"
#include "io/text/text_stream.h"

namespace coppice {

// Makes `file`, one of `files`, a plain copy if that would give idle threads work, and the scratch disk has
// room. The copy has no name, so it goes with the process, however that ends.
void unpack_if_it_pays(const Reading& reading, std::span<const FoundFile> files, std::int64_t least_bytes,
                       TextFile& file);

}  // namespace coppice
