#include "io/hdf5/hdf5_array.h"

#include <libdeflate.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "io/hdf5_api/file.h"
#include "io/hdf5_api/lzf.h"
#include "io/hdf5_api/other_files.h"

namespace coppice {
namespace {

using hdf5::check;
using hdf5::Handle;

constexpr std::string_view inspecting = "learn how it is stored";
constexpr std::string_view reading = "read it";

// Shorter pieces are better left to HDF5, which reads around them.
constexpr size_t min_piece_bytes = 1024;

std::array<hsize_t, 2> as_hsize(Extent extent) {
  return {static_cast<hsize_t>(extent[0]), static_cast<hsize_t>(extent[1])};
}

std::byte* room_for(std::vector<std::byte>& buffer, size_t bytes) {
  if (buffer.size() < bytes) buffer.resize(bytes);
  return buffer.data();
}

bool read_exactly(int descriptor, int64_t offset, std::byte* to, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    const ssize_t more = pread(descriptor, to + done, bytes - done, offset + static_cast<int64_t>(done));
    if (more <= 0) return false;
    done += static_cast<size_t>(more);
  }
  return true;
}

// The shuffle filter stores every element's first byte, then every second byte, and so on. With `Bytes`
// known the loop vectorises; 0 stands for any `bytes`.
template <size_t Bytes>
void interleave(const std::byte* __restrict from, std::byte* __restrict to, size_t count, size_t bytes) {
  const size_t width = Bytes > 0 ? Bytes : bytes;
  for (size_t i = 0; i < count; ++i) {
    for (size_t plane = 0; plane < width; ++plane) to[i * width + plane] = from[plane * count + i];
  }
}

void unshuffle(const std::byte* from, std::byte* to, size_t count, size_t bytes) {
  const auto loop = bytes == 2   ? interleave<2>
                    : bytes == 4 ? interleave<4>
                    : bytes == 8 ? interleave<8>
                                 : interleave<0>;
  loop(from, to, count, bytes);
}

void copy_overlap(const Box& from_box, const std::byte* from, const Box& to_box, std::byte* to,
                  size_t bytes) {
  Extent begin{};
  Extent end{};
  for (const size_t axis : {0, 1}) {
    begin[axis] = std::max(from_box.start[axis], to_box.start[axis]);
    end[axis] = std::min(from_box.start[axis] + from_box.size[axis], to_box.start[axis] + to_box.size[axis]);
  }
  const auto offset = [&](const Box& box, int64_t line) {
    return static_cast<size_t>((line - box.start[0]) * box.size[1] + begin[1] - box.start[1]) * bytes;
  };
  const int64_t width = end[1] - begin[1];
  const int64_t lines = width == from_box.size[1] && width == to_box.size[1] ? end[0] - begin[0] : 1;
  for (int64_t line = begin[0]; line < end[0]; line += lines) {
    std::memcpy(to + offset(to_box, line), from + offset(from_box, line),
                static_cast<size_t>(lines * width) * bytes);
  }
}

}  // namespace

Hdf5Array::Hdf5Array(Handle dataset) : dataset_(std::move(dataset)), element_(element_of(dataset_)) {
  const hdf5::Lock lock;
  const std::vector<hsize_t> shape = hdf5::shape_of(dataset_);
  if (shape.empty() || shape.size() > 2) throw hdf5::Error("it is neither 1-D nor 2-D");
  axes_ = static_cast<int>(shape.size());
  std::ranges::copy(shape, shape_.begin());
  const Handle creation(H5Dget_create_plist(dataset_.id()), inspecting);
  const H5D_layout_t layout = check(H5Pget_layout(creation.id()), inspecting);
  if (layout == H5D_CONTIGUOUS) inspect_contiguous(creation);
  if (layout == H5D_CHUNKED) inspect_chunked(creation);
  sources_ = hdf5::hold_sources(dataset_);
}

void Hdf5Array::inspect_contiguous(const Handle& creation) {
  const bool written = H5Dget_storage_size(dataset_.id()) > 0;
  if (!element_.as_stored || !written || check(H5Pget_external_count(creation.id()), inspecting) > 0) return;
  const haddr_t offset = H5Dget_offset(dataset_.id());
  const Handle file(H5Iget_file_id(dataset_.id()), inspecting);
  const Handle access(H5Fget_access_plist(file.id()), inspecting);
  if (offset == HADDR_UNDEF || H5Pget_driver(access.id()) != H5FD_SEC2) return;
  void* descriptor = nullptr;
  check(H5Fget_vfd_handle(file.id(), H5P_DEFAULT, &descriptor), inspecting);
  descriptor_ = *static_cast<int*>(descriptor);
  file_offset_ = static_cast<int64_t>(offset);
  route_ = Route::contiguous;
}

void Hdf5Array::inspect_chunked(const Handle& creation) {
  std::array<hsize_t, 2> chunk = {1, 1};
  check(H5Pget_chunk(creation.id(), axes_, chunk.data()), inspecting);
  std::ranges::copy(chunk, chunk_.begin());
  const std::vector<H5Z_filter_t> filters = hdf5::check_filters(dataset_);
  const bool has_shuffle = filters.size() == 2 && filters[0] == H5Z_FILTER_SHUFFLE;
  if (filters.size() != (has_shuffle ? 2 : 1) || !element_.as_stored) return;
  if (filters.back() == H5Z_FILTER_DEFLATE) route_ = Route::deflated;
  if (filters.back() == hdf5::lzf_filter) route_ = Route::lzf;
  shuffled_ = has_shuffle && element_.bytes > 1;
  packing_bit_ = has_shuffle ? 2 : 1;
}

void Hdf5Array::read(const Box& box, std::byte* to, ReadBuffers& buffers) const {
  // A short cut gives up on anything unusual, damage included. HDF5 then reads the box or says what is wrong.
  const bool done = route_ == Route::contiguous ? read_contiguous(box, to)
                                                : route_ != Route::library && read_chunks(box, to, buffers);
  if (!done) read_by_library(box, to);
  element_.to_native_byte_order(to, box.elements());
}

std::vector<std::string> Hdf5Array::read_texts(const Box& box, const std::string& field) const {
  return hdf5::read_selected_texts(dataset_, select(box), field);
}

Handle Hdf5Array::select(const Box& box) const {
  const hdf5::Lock lock;
  Handle space(H5Dget_space(dataset_.id()), reading);
  check(H5Sselect_hyperslab(space.id(), H5S_SELECT_SET, as_hsize(box.start).data(), nullptr,
                            as_hsize(box.size).data(), nullptr),
        reading);
  return space;
}

void Hdf5Array::read_by_library(const Box& box, std::byte* to) const {
  // HDF5 leaves the buffer as it is where a dataset without a fill value was never written.
  std::memset(to, 0, box.elements() * element_.bytes);
  const hdf5::Lock lock;
  const Handle memory_space(H5Screate_simple(axes_, as_hsize(box.size).data(), nullptr), reading);
  check(
      H5Dread(dataset_.id(), element_.memory_type.id(), memory_space.id(), select(box).id(), H5P_DEFAULT, to),
      reading);
}

bool Hdf5Array::read_contiguous(const Box& box, std::byte* to) const {
  const auto bytes = static_cast<int64_t>(element_.bytes);
  const int64_t lines = box.size[1] == shape_[1] ? box.size[0] : 1;
  const auto piece = static_cast<size_t>(lines * box.size[1] * bytes);
  if (lines < box.size[0] && piece < min_piece_bytes) return false;
  for (int64_t line = 0; line < box.size[0]; line += lines) {
    const int64_t offset = file_offset_ + ((box.start[0] + line) * shape_[1] + box.start[1]) * bytes;
    if (!read_exactly(descriptor_, offset, to + line * box.size[1] * bytes, piece)) return false;
  }
  return true;
}

bool Hdf5Array::inflate_chunk(Extent start, std::byte* to, std::vector<std::byte>& compressed) const {
  hsize_t size = 0;
  uint32_t skipped_filters = 0;
  {
    const hdf5::Lock lock;
    const auto place = as_hsize(start);
    if (H5Dget_chunk_storage_size(dataset_.id(), place.data(), &size) < 0) return false;
    if (size == 0 || size > 2 * chunk_bytes() + 1024) return false;
    void* const room = room_for(compressed, size);
#if H5_VERSION_GE(2, 0, 0)
    size_t room_bytes = size;
    const herr_t status =
        H5Dread_chunk2(dataset_.id(), H5P_DEFAULT, place.data(), &skipped_filters, room, &room_bytes);
#else
    const herr_t status = H5Dread_chunk(dataset_.id(), H5P_DEFAULT, place.data(), &skipped_filters, room);
#endif
    if (status < 0) return false;
  }
  if (skipped_filters == packing_bit_ && size == chunk_bytes()) {  // packing would not have made it smaller
    std::memcpy(to, compressed.data(), size);
    return true;
  }
  if (skipped_filters != 0) return false;
  if (route_ == Route::lzf)
    return hdf5::unpack_lzf({compressed.data(), size}, {to, chunk_bytes()}) == chunk_bytes();
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  return inflater && libdeflate_zlib_decompress(inflater.get(), compressed.data(), size, to, chunk_bytes(),
                                                nullptr) == LIBDEFLATE_SUCCESS;
}

bool Hdf5Array::read_chunks(const Box& box, std::byte* to, ReadBuffers& buffers) const {
  if (!shuffled_ && box.size == chunk_ && box.start[0] % chunk_[0] == 0 && box.start[1] % chunk_[1] == 0) {
    return inflate_chunk(box.start, to, buffers.compressed);
  }
  const auto first = [&](size_t axis) { return box.start[axis] - box.start[axis] % chunk_[axis]; };
  for (int64_t down = first(0); down < box.start[0] + box.size[0]; down += chunk_[0]) {
    for (int64_t across = first(1); across < box.start[1] + box.size[1]; across += chunk_[1]) {
      const Box chunk{{down, across}, chunk_};
      std::byte* elements = room_for(buffers.inflated, chunk_bytes());
      if (!inflate_chunk(chunk.start, elements, buffers.compressed)) return false;
      if (shuffled_) {
        elements = room_for(buffers.compressed, chunk_bytes());
        unshuffle(buffers.inflated.data(), elements, chunk.elements(), element_.bytes);
      }
      copy_overlap(chunk, elements, box, to, element_.bytes);
    }
  }
  return true;
}

}  // namespace coppice
