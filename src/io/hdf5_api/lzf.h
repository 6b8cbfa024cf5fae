// The LZF filter, which h5py has built in and HDF5 lacks.
#pragma once

#include <hdf5.h>

#include <cstddef>
#include <span>

namespace coppice::hdf5 {

inline constexpr H5Z_filter_t lzf_filter = 32000;

// Returns the bytes written. Zero if `packed` is damaged, or `to` is too small.
std::size_t unpack_lzf(std::span<const std::byte> packed, std::span<std::byte> to);

// Lets HDF5 read such chunks. The caller holds the lock.
void register_lzf();

}  // namespace coppice::hdf5
