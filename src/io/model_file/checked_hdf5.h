// The part of HDF5 in which every byte that a reader follows is under a checksum, so that damage is an error
// and not a crash: the file format of 1.10, deflated chunks, and text of fixed length. Throws hdf5::Error.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/hdf5_api/file.h"

namespace coppice::checked_hdf5 {

using hdf5::Handle;

Handle create_file(const std::string& path);
Handle open_image(std::string_view contents);  // of a whole file

void write_word_attribute(const Handle& object, const std::string& name, std::string_view text);

// Integers, which must not be negative, take the narrowest unsigned type that holds them all. Threads share
// the compression, which HDF5 would do slowly and alone.
template <class T>
void write_array(const Handle& parent, const std::string& name, const std::vector<T>& values, int threads);
void write_text_list(const Handle& parent, const std::string& name, std::span<const std::string> texts);

// Refuses a dataset that is not a list, or that claims more entries than its stored bytes could hold.
void check_list(const Handle& parent, const std::string& name);

template <class T>
std::vector<T> read_array(const Handle& parent, const std::string& name) {
  check_list(parent, name);
  return hdf5::read_dataset<T>(parent, name);
}

inline std::vector<std::string> read_text_list(const Handle& parent, const std::string& name) {
  check_list(parent, name);
  return hdf5::read_texts(parent, name);
}

}  // namespace coppice::checked_hdf5
