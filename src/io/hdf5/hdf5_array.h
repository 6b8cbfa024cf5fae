// Reads parts of a 1-D or 2-D HDF5 dataset from many threads at once. HDF5 serves one thread at a time, so
// for the usual kinds of storage it is only asked where the bytes are.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "io/hdf5/hdf5_element.h"
#include "io/source/row_source.h"

namespace coppice {

// Along the dataset's own two axes. A 1-D dataset is n × 1.
using Extent = std::array<std::int64_t, 2>;

struct Box {
  Extent start{};
  Extent size{};

  std::size_t elements() const { return static_cast<std::size_t>(size[0] * size[1]); }
};

// Its functions throw hdf5::Error.
class Hdf5Array {
 public:
  // Refuses a dataset that needs a filter which this HDF5 lacks, or another file that it cannot read.
  explicit Hdf5Array(hdf5::Handle dataset);

  const Hdf5Element& element() const { return element_; }
  Extent shape() const { return shape_; }
  Extent chunk() const { return chunk_; }  // 1 × 1 if it is not chunked

  // Writes the box's elements to `to`, row-major and in this machine's byte order.
  void read(const Box& box, std::byte* to, ReadBuffers& buffers) const;
  std::vector<std::string> read_texts(const Box& box, const std::string& field) const;

 private:
  enum class Route : std::uint8_t { library, contiguous, deflated, lzf };

  void inspect_contiguous(const hdf5::Handle& creation);
  void inspect_chunked(const hdf5::Handle& creation);
  hdf5::Handle select(const Box& box) const;
  void read_by_library(const Box& box, std::byte* to) const;
  bool read_contiguous(const Box& box, std::byte* to) const;
  bool read_chunks(const Box& box, std::byte* to, ReadBuffers& buffers) const;
  bool inflate_chunk(Extent start, std::byte* to, std::vector<std::byte>& compressed) const;
  std::size_t chunk_bytes() const { return Box{{}, chunk_}.elements() * element_.bytes; }

  hdf5::Handle dataset_;
  std::vector<hdf5::Handle> sources_;  // of a virtual dataset
  Hdf5Element element_;
  int axes_ = 1;
  Extent shape_{1, 1};
  Extent chunk_{1, 1};
  Route route_ = Route::library;
  bool shuffled_ = false;
  std::uint32_t packing_bit_ = 0;  // in a chunk's mask of skipped filters
  int descriptor_ = -1;            // HDF5's own, open as long as the dataset
  std::int64_t file_offset_ = 0;
};

}  // namespace coppice
