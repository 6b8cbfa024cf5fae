#include "io/model_file/checked_hdf5.h"

#include <libdeflate.h>

#include <algorithm>
#include <bit>
#include <memory>

#include "kernels/api/parallel.h"

namespace coppice::checked_hdf5 {
namespace {

using hdf5::check;

static_assert(std::endian::native == std::endian::little, "narrowing keeps an integer's first bytes");

constexpr size_t chunk_bytes = 1 << 18;
constexpr int deflate_level = 1;  // higher ones gain little on shuffled numbers

// Entries in memory, of whose `stride` bytes the first `width` are stored.
struct Entries {
  const char* bytes;
  size_t count;
  size_t stride;
  size_t width;
  bool shuffled;

  size_t per_chunk() const { return std::min(count, divide_up(chunk_bytes, width)); }
};

// What HDF5's shuffle and deflate filters would make of the chunk.
std::string encode_chunk(const Entries& entries, size_t chunk) {
  const size_t size = entries.per_chunk();
  const size_t used = std::min(size, entries.count - chunk * size);
  const size_t stride = entries.stride;
  const char* first = entries.bytes + chunk * size * stride;
  std::string plain(size * entries.width, '\0');
  if (entries.shuffled) {
    for (size_t byte = 0; byte < entries.width; ++byte) {
      char* plane = plain.data() + byte * size;
      for (size_t i = 0; i < used; ++i) plane[i] = first[i * stride + byte];
    }
  } else {
    std::copy_n(first, used * stride, plain.data());
  }
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(deflate_level), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  std::string packed(libdeflate_zlib_compress_bound(compressor.get(), plain.size()), '\0');
  packed.resize(
      libdeflate_zlib_compress(compressor.get(), plain.data(), plain.size(), packed.data(), packed.size()));
  return packed;
}

void write_entries(const Handle& parent, const std::string& name, hid_t type, const Entries& entries,
                   int threads) {
  const hsize_t count = entries.count;
  const hsize_t per_chunk = entries.per_chunk();
  std::vector<std::string> chunks(count == 0 ? 0 : divide_up(count, per_chunk));
  parallel_for(threads, std::ssize(chunks),
               [&](int64_t chunk, int) { chunks[chunk] = encode_chunk(entries, chunk); });

  const hdf5::Lock lock;
  const std::string action = "write the dataset " + name;
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE), action);
  check(H5Pset_obj_track_times(creation.id(), false), action);
  if (count > 0) {
    check(H5Pset_chunk(creation.id(), 1, &per_chunk), action);
    if (entries.shuffled) check(H5Pset_shuffle(creation.id()), action);
    check(H5Pset_deflate(creation.id(), deflate_level), action);
  }
  const Handle space(H5Screate_simple(1, &count, nullptr), action);
  Handle dataset(
      H5Dcreate2(parent.id(), name.c_str(), type, space.id(), H5P_DEFAULT, creation.id(), H5P_DEFAULT),
      action);
  for (size_t chunk = 0; chunk < chunks.size(); ++chunk) {
    const hsize_t offset = chunk * per_chunk;
    check(H5Dwrite_chunk(dataset.id(), H5P_DEFAULT, 0, &offset, chunks[chunk].size(), chunks[chunk].data()),
          action);
  }
  dataset.close();
}

Handle text_type(size_t width) {
  const hdf5::Lock lock;
  constexpr std::string_view action = "describe text";
  Handle type(H5Tcopy(H5T_C_S1), action);
  check(H5Tset_size(type.id(), width), action);
  check(H5Tset_strpad(type.id(), H5T_STR_NULLPAD), action);
  check(H5Tset_cset(type.id(), H5T_CSET_UTF8), action);
  return type;
}

}  // namespace

Handle create_file(const std::string& path) {
  const hdf5::Lock lock;
  constexpr std::string_view action = "create the file";
  const Handle creation(H5Pcreate(H5P_FILE_CREATE), action);
  check(H5Pset_obj_track_times(creation.id(), false), action);
  const Handle access(H5Pcreate(H5P_FILE_ACCESS), action);
  check(H5Pset_libver_bounds(access.id(), H5F_LIBVER_V110, H5F_LIBVER_V110), action);
  return {H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation.id(), access.id()), action};
}

Handle open_image(std::string_view contents) {
  const hdf5::Lock lock;
  constexpr std::string_view action = "open it as HDF5";
  if (contents.empty()) throw hdf5::Error("it is empty");
  const Handle access(H5Pcreate(H5P_FILE_ACCESS), action);
  check(H5Pset_fapl_core(access.id(), chunk_bytes, /*backing_store=*/false), action);
  // HDF5 only copies the image, and wants a name that no file has.
  check(H5Pset_file_image(access.id(), const_cast<char*>(contents.data()), contents.size()), action);
  return {H5Fopen("/dev/null/image", H5F_ACC_RDONLY, access.id()), action};
}

void write_word_attribute(const Handle& object, const std::string& name, std::string_view text) {
  const hdf5::Lock lock;
  const std::string action = "write the attribute " + name;
  const Handle type = text_type(text.size());
  const Handle space(H5Screate(H5S_SCALAR), action);
  const Handle attribute(
      H5Acreate2(object.id(), name.c_str(), type.id(), space.id(), H5P_DEFAULT, H5P_DEFAULT), action);
  check(H5Awrite(attribute.id(), type.id(), static_cast<const void*>(text.data())), action);
}

template <class T>
void write_array(const Handle& parent, const std::string& name, const std::vector<T>& values, int threads) {
  size_t width = sizeof(T);
  if constexpr (std::is_integral_v<T>) {
    uint64_t bits = 1;
    for (const T value : values) bits |= static_cast<std::make_unsigned_t<T>>(value);
    width = std::bit_ceil(divide_up<size_t>(std::bit_width(bits), 8));
  }
  const Entries entries{reinterpret_cast<const char*>(values.data()), values.size(), sizeof(T), width, true};
  write_entries(parent, name, hdf5::detail::number_type(std::is_floating_point_v<T>, false, width), entries,
                threads);
}

template void write_array(const Handle&, const std::string&, const std::vector<uint8_t>&, int);
template void write_array(const Handle&, const std::string&, const std::vector<int32_t>&, int);
template void write_array(const Handle&, const std::string&, const std::vector<int64_t>&, int);
template void write_array(const Handle&, const std::string&, const std::vector<float>&, int);
template void write_array(const Handle&, const std::string&, const std::vector<double>&, int);

void write_text_list(const Handle& parent, const std::string& name, std::span<const std::string> texts) {
  size_t width = 1;
  for (const std::string& text : texts) width = std::max(width, text.size());
  std::string padded(width * texts.size(), '\0');
  for (size_t i = 0; i < texts.size(); ++i) std::ranges::copy(texts[i], &padded[i * width]);
  write_entries(parent, name, text_type(width).id(), {padded.data(), texts.size(), width, width, false}, 1);
}

void check_list(const Handle& parent, const std::string& name) {
  constexpr hsize_t best_deflate_ratio = 1032;
  const hdf5::Lock lock;
  const Handle dataset = hdf5::open_dataset(parent, name);
  const std::vector<hsize_t> shape = hdf5::shape_of(dataset);
  if (shape.size() != 1) throw hdf5::Error(name + " is not a list");
  const Handle type(H5Dget_type(dataset.id()), "read the type of " + name);
  const size_t width = std::max<size_t>(H5Tget_size(type.id()), 1);
  if (shape[0] > best_deflate_ratio * H5Dget_storage_size(dataset.id()) / width) {
    throw hdf5::Error(name + " lacks some of its entries");
  }
}

}  // namespace coppice::checked_hdf5
