// Opens and creates HDF5 files, and reads and writes their attributes and whole 1-D datasets.
// Everything here is for one rank alone and throws hdf5::Error.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "io/hdf5_api/handle.h"

namespace coppice::hdf5 {

// By content. False also for a file that cannot be read.
bool is_hdf5(const std::string& path);

// File locking is off.
Handle open_file(const std::string& path);    // to read
Handle create_file(const std::string& path);  // replaces; end with close(), after its other handles are gone

// `parent` is a file or a group, and `object` may also be a dataset.
bool has_child(const Handle& parent, const std::string& name);
bool has_attribute(const Handle& object, const std::string& name);
Handle open_group(const Handle& parent, const std::string& name);
Handle open_dataset(const Handle& parent, const std::string& name);
Handle create_group(const Handle& parent, const std::string& name);

// In creation order if the file records it, else by name.
struct Children {
  std::vector<std::string> names;
  bool in_creation_order = false;
};
Children children_of(const Handle& parent);
std::vector<std::string> all_links_of(const Handle& parent);  // their paths, at any depth within the file

// Returns a dataset's filters, in order. Throws if this HDF5 lacks one.
std::vector<H5Z_filter_t> check_filters(const Handle& dataset);

std::vector<hsize_t> shape_of(const Handle& dataset);  // empty for a scalar

enum class Compression : std::uint8_t { none, shuffle_deflate };

// Text is written as UTF-8 of variable length, which h5py reads as str; fixed lengths are read too.
void write_text_attribute(const Handle& object, const std::string& name, const std::string& text);
void write_texts_attribute(const Handle& object, const std::string& name, std::span<const std::string> texts);
void write_texts(const Handle& parent, const std::string& name, std::span<const std::string> texts);
std::string read_text_attribute(const Handle& object, const std::string& name);
std::vector<std::string> read_texts_attribute(const Handle& object, const std::string& name);
std::vector<std::string> read_texts(const Handle& parent, const std::string& name);

// The texts that `file_space` selects, from the compound's `field` unless that is empty.
std::vector<std::string> read_selected_texts(const Handle& dataset, const Handle& file_space,
                                             const std::string& field);

namespace detail {

hid_t number_type(bool is_float, bool is_signed, size_t bytes);

template <class T>
  requires std::is_arithmetic_v<T>
hid_t type_of() {
  return number_type(std::is_floating_point_v<T>, std::is_signed_v<T>, sizeof(T));
}

size_t size_of(const Handle& dataset);
void read_dataset(const Handle& dataset, const std::string& name, hid_t type, void* values);
void write_dataset(const Handle& parent, const std::string& name, hid_t type, const void* values, size_t size,
                   Compression compression);
void read_scalar(const Handle& object, const std::string& name, hid_t type, void* value);
void write_scalar(const Handle& object, const std::string& name, hid_t type, const void* value);

}  // namespace detail

template <class T>
void write_attribute(const Handle& object, const std::string& name, T value) {
  detail::write_scalar(object, name, detail::type_of<T>(), &value);
}

template <class T>
T read_attribute(const Handle& object, const std::string& name) {
  T value{};
  detail::read_scalar(object, name, detail::type_of<T>(), &value);
  return value;
}

template <class T>
void write_dataset(const Handle& parent, const std::string& name, std::span<const T> values,
                   Compression compression = Compression::none) {
  detail::write_dataset(parent, name, detail::type_of<T>(), values.data(), values.size(), compression);
}

template <class T>
void write_dataset(const Handle& parent, const std::string& name, const std::vector<T>& values,
                   Compression compression = Compression::none) {
  write_dataset(parent, name, std::span(values), compression);
}

// Every element, converted to T.
template <class T>
std::vector<T> read_dataset(const Handle& parent, const std::string& name) {
  const Handle dataset = open_dataset(parent, name);
  std::vector<T> values(detail::size_of(dataset));
  if (!values.empty()) detail::read_dataset(dataset, name, detail::type_of<T>(), values.data());
  return values;
}

}  // namespace coppice::hdf5
