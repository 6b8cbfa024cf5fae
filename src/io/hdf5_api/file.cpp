#include "io/hdf5_api/file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <functional>

namespace coppice::hdf5 {
namespace {

constexpr hsize_t chunk_bytes = 1 << 20;
constexpr unsigned deflate_level = 1;  // after shuffling, higher levels gain little and take much longer

Handle file_access() {
  Handle access(H5Pcreate(H5P_FILE_ACCESS), "set up file access");
  check(H5Pset_fapl_sec2(access.id()), "set up file access");
  return access;
}

// Without times, the same contents give the same bytes.
Handle timeless(hid_t property_class) {
  Handle creation(H5Pcreate(property_class), "set up writing");
  check(H5Pset_obj_track_times(creation.id(), false), "set up writing");
  return creation;
}

Handle scalar_space() { return {H5Screate(H5S_SCALAR), "describe a value"}; }
Handle list_space(hsize_t size) { return {H5Screate_simple(1, &size, nullptr), "describe a list"}; }

size_t selected(const Handle& space) {
  return static_cast<size_t>(check(H5Sget_select_npoints(space.id()), "count the elements"));
}

Handle text_type() {
  Handle type(H5Tcopy(H5T_C_S1), "describe text");
  check(H5Tset_size(type.id(), H5T_VARIABLE), "describe text");
  check(H5Tset_cset(type.id(), H5T_CSET_UTF8), "describe text");
  return type;
}

std::vector<const char*> pointers_to(std::span<const std::string> texts) {
  std::vector<const char*> pointers;
  pointers.reserve(texts.size());
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  return pointers;
}

void put_attribute(const Handle& object, const std::string& name, hid_t type, const Handle& space,
                   const void* values) {
  const std::string action = "write the attribute " + name;
  const Handle attribute(H5Acreate2(object.id(), name.c_str(), type, space.id(), H5P_DEFAULT, H5P_DEFAULT),
                         action);
  if (selected(space) > 0) check(H5Awrite(attribute.id(), type, values), action);
}

// `read` fills a buffer with `count` elements of the string type `type`.
std::vector<std::string> decode_texts(const Handle& type, size_t count, const std::string& action,
                                      const std::function<herr_t(void*)>& read) {
  if (H5Tget_class(type.id()) != H5T_STRING) throw Error("cannot " + action + ": it is not text");
  std::vector<std::string> texts(count);
  if (count == 0) return texts;
  if (check(H5Tis_variable_str(type.id()), action) > 0) {
    std::vector<char*> pointers(count);
    check(read(static_cast<void*>(pointers.data())), action);
    for (size_t i = 0; i < count; ++i) {
      if (pointers[i] != nullptr) texts[i] = pointers[i];
      H5free_memory(pointers[i]);
    }
    return texts;
  }
  const size_t width = H5Tget_size(type.id());
  const bool space_padded = check(H5Tget_strpad(type.id()), action) == H5T_STR_SPACEPAD;
  std::string letters(count * width, '\0');
  check(read(letters.data()), action);
  for (size_t i = 0; i < count; ++i) {
    std::string_view text = std::string_view(letters).substr(i * width, width);
    text = text.substr(0, text.find('\0'));
    texts[i] = space_padded ? text.substr(0, text.find_last_not_of(' ') + 1) : text;
  }
  return texts;
}

herr_t add_name(hid_t /*group*/, const char* name, const H5L_info_t* /*link*/, void* names) {
  static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  return 0;
}

}  // namespace

bool is_hdf5(const std::string& path) {
  // The signature is at the start, or after a user block of 512 bytes times a power of two.
  constexpr std::array<char, 8> signature = {'\x89', 'H', 'D', 'F', '\r', '\n', '\x1a', '\n'};
  std::ifstream file(path, std::ios::binary);
  std::array<char, 8> found{};
  for (std::streamoff at = 0; file.seekg(at).read(found.data(), found.size());
       at = std::max<std::streamoff>(512, 2 * at)) {
    if (found == signature) return true;
  }
  return false;
}

Handle open_file(const std::string& path) {
  const Lock lock;
  return {H5Fopen(path.c_str(), H5F_ACC_RDONLY, file_access().id()), "open the file"};
}

Handle create_file(const std::string& path) {
  const Lock lock;
  const Handle access = file_access();
  // The format of HDF5 1.8 checksums its metadata and has no limit on attributes.
  check(H5Pset_libver_bounds(access.id(), H5F_LIBVER_V18, H5F_LIBVER_V18), "set up writing");
  return {H5Fcreate(path.c_str(), H5F_ACC_TRUNC, timeless(H5P_FILE_CREATE).id(), access.id()),
          "create the file"};
}

bool has_child(const Handle& parent, const std::string& name) {
  const Lock lock;
  return check(H5Lexists(parent.id(), name.c_str(), H5P_DEFAULT), "look for " + name) > 0;
}

bool has_attribute(const Handle& object, const std::string& name) {
  const Lock lock;
  return check(H5Aexists(object.id(), name.c_str()), "look for the attribute " + name) > 0;
}

Handle open_group(const Handle& parent, const std::string& name) {
  const Lock lock;
  return {H5Gopen2(parent.id(), name.c_str(), H5P_DEFAULT), "open the group " + name};
}

Handle open_dataset(const Handle& parent, const std::string& name) {
  const Lock lock;
  return {H5Dopen2(parent.id(), name.c_str(), H5P_DEFAULT), "open the dataset " + name};
}

Handle create_group(const Handle& parent, const std::string& name) {
  const Lock lock;
  return {H5Gcreate2(parent.id(), name.c_str(), H5P_DEFAULT, timeless(H5P_GROUP_CREATE).id(), H5P_DEFAULT),
          "create the group " + name};
}

Children children_of(const Handle& parent) {
  const Lock lock;
  constexpr std::string_view action = "list the datasets";
  const Handle group = open_group(parent, ".");
  const Handle creation(H5Gget_create_plist(group.id()), action);
  unsigned order = 0;
  check(H5Pget_link_creation_order(creation.id(), &order), action);
  Children children{.in_creation_order = (order & H5P_CRT_ORDER_TRACKED) != 0};
  check(H5Literate(group.id(), children.in_creation_order ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME, H5_ITER_INC,
                   nullptr, add_name, &children.names),
        action);
  return children;
}

std::vector<std::string> all_links_of(const Handle& parent) {
  const Lock lock;
  std::vector<std::string> paths;
  check(H5Lvisit(parent.id(), H5_INDEX_NAME, H5_ITER_NATIVE, add_name, &paths), "list the datasets");
  return paths;
}

std::vector<H5Z_filter_t> check_filters(const Handle& dataset) {
  const Lock lock;
  constexpr std::string_view action = "learn how it is stored";
  const Handle creation(H5Dget_create_plist(dataset.id()), action);
  std::vector<H5Z_filter_t> filters(check(H5Pget_nfilters(creation.id()), action));
  for (unsigned index = 0; index < filters.size(); ++index) {
    std::array<char, 64> name{};
    filters[index] = check(H5Pget_filter2(creation.id(), index, nullptr, nullptr, nullptr, name.size() - 1,
                                          name.data(), nullptr),
                           action);
    if (H5Zfilter_avail(filters[index]) > 0) continue;
    throw Error(fmt::format(
        "it needs the HDF5 filter {} (number {}), which is not installed; write it with gzip, LZF or no "
        "compression, as PyTables' ptrepack --complevel 1 --complib zlib OLD.h5 NEW.h5 does for Blosc, or "
        "set "
        "HDF5_PLUGIN_PATH to the filter's folder",
        name[0] == '\0' ? "without a name" : name.data(), filters[index]));
  }
  return filters;
}

std::vector<hsize_t> shape_of(const Handle& dataset) {
  const Lock lock;
  constexpr std::string_view action = "read a dataset's shape";
  const Handle space(H5Dget_space(dataset.id()), action);
  std::vector<hsize_t> shape(check(H5Sget_simple_extent_ndims(space.id()), action));
  check(H5Sget_simple_extent_dims(space.id(), shape.data(), nullptr), action);
  return shape;
}

void write_text_attribute(const Handle& object, const std::string& name, const std::string& text) {
  const Lock lock;
  const char* pointer = text.c_str();
  put_attribute(object, name, text_type().id(), scalar_space(), static_cast<const void*>(&pointer));
}

void write_texts_attribute(const Handle& object, const std::string& name,
                           std::span<const std::string> texts) {
  const Lock lock;
  put_attribute(object, name, text_type().id(), list_space(texts.size()),
                static_cast<const void*>(pointers_to(texts).data()));
}

void write_texts(const Handle& parent, const std::string& name, std::span<const std::string> texts) {
  const Lock lock;
  detail::write_dataset(parent, name, text_type().id(), static_cast<const void*>(pointers_to(texts).data()),
                        texts.size(), Compression::none);
}

std::string read_text_attribute(const Handle& object, const std::string& name) {
  std::vector<std::string> texts = read_texts_attribute(object, name);
  if (texts.size() != 1) throw Error("cannot read the attribute " + name + ": it is not one text");
  return std::move(texts.front());
}

std::vector<std::string> read_texts_attribute(const Handle& object, const std::string& name) {
  const Lock lock;
  const std::string action = "read the attribute " + name;
  const Handle attribute(H5Aopen(object.id(), name.c_str(), H5P_DEFAULT), action);
  const Handle type(H5Aget_type(attribute.id()), action);
  const Handle space(H5Aget_space(attribute.id()), action);
  return decode_texts(type, selected(space), action,
                      [&](void* buffer) { return H5Aread(attribute.id(), type.id(), buffer); });
}

std::vector<std::string> read_texts(const Handle& parent, const std::string& name) {
  const Lock lock;
  const Handle dataset = open_dataset(parent, name);
  return read_selected_texts(dataset, Handle(H5Dget_space(dataset.id()), "read " + name), "");
}

std::vector<std::string> read_selected_texts(const Handle& dataset, const Handle& file_space,
                                             const std::string& field) {
  const Lock lock;
  const std::string action = "read text";
  Handle type(H5Dget_type(dataset.id()), action);
  Handle record;
  if (!field.empty()) {
    const int member = check(H5Tget_member_index(type.id(), field.c_str()), action);
    type = Handle(H5Tget_member_type(type.id(), static_cast<unsigned>(member)), action);
    record = Handle(H5Tcreate(H5T_COMPOUND, H5Tget_size(type.id())), action);
    check(H5Tinsert(record.id(), field.c_str(), 0, type.id()), action);
  }
  const Handle memory_space = list_space(selected(file_space));
  return decode_texts(type, selected(file_space), action, [&](void* buffer) {
    return H5Dread(dataset.id(), record ? record.id() : type.id(), memory_space.id(), file_space.id(),
                   H5P_DEFAULT, buffer);
  });
}

namespace detail {

hid_t number_type(bool is_float, bool is_signed, size_t bytes) {
  const Lock lock;
  if (is_float) return bytes == sizeof(float) ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
  if (bytes == 1) return is_signed ? H5T_NATIVE_INT8 : H5T_NATIVE_UINT8;
  if (bytes == 2) return is_signed ? H5T_NATIVE_INT16 : H5T_NATIVE_UINT16;
  if (bytes == 4) return is_signed ? H5T_NATIVE_INT32 : H5T_NATIVE_UINT32;
  return is_signed ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64;
}

size_t size_of(const Handle& dataset) {
  const Lock lock;
  return selected(Handle(H5Dget_space(dataset.id()), "read a dataset's shape"));
}

void read_dataset(const Handle& dataset, const std::string& name, hid_t type, void* values) {
  const Lock lock;
  check(H5Dread(dataset.id(), type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values), "read the dataset " + name);
}

void write_dataset(const Handle& parent, const std::string& name, hid_t type, const void* values, size_t size,
                   Compression compression) {
  const Lock lock;
  const std::string action = "write the dataset " + name;
  const Handle creation = timeless(H5P_DATASET_CREATE);
  if (compression == Compression::shuffle_deflate && size > 0) {
    const hsize_t chunk = std::min<hsize_t>(size, chunk_bytes / H5Tget_size(type));
    check(H5Pset_chunk(creation.id(), 1, &chunk), action);
    check(H5Pset_shuffle(creation.id()), action);
    check(H5Pset_deflate(creation.id(), deflate_level), action);
  }
  Handle dataset(H5Dcreate2(parent.id(), name.c_str(), type, list_space(size).id(), H5P_DEFAULT,
                            creation.id(), H5P_DEFAULT),
                 action);
  if (size > 0) check(H5Dwrite(dataset.id(), type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values), action);
  dataset.close();
}

void read_scalar(const Handle& object, const std::string& name, hid_t type, void* value) {
  const Lock lock;
  const std::string action = "read the attribute " + name;
  const Handle attribute(H5Aopen(object.id(), name.c_str(), H5P_DEFAULT), action);
  if (selected(Handle(H5Aget_space(attribute.id()), action)) != 1) {
    throw Error("cannot " + action + ": it is not one number");
  }
  check(H5Aread(attribute.id(), type, value), action);
}

void write_scalar(const Handle& object, const std::string& name, hid_t type, const void* value) {
  const Lock lock;
  put_attribute(object, name, type, scalar_space(), value);
}

}  // namespace detail
}  // namespace coppice::hdf5
