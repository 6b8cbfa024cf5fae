// What lets one header serve the host and the device.
#pragma once

#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define COPPICE_SHARED __host__ __device__ __forceinline__
#else
#define COPPICE_SHARED inline __attribute__((always_inline))
#endif

namespace coppice {

using std::int16_t;
using std::int32_t;
using std::int64_t;
using std::size_t;
using std::uint16_t;
using std::uint32_t;
using std::uint64_t;
using std::uint8_t;

template <class To, class From>
COPPICE_SHARED To bits_as(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

template <class T>
COPPICE_SHARED T smaller(T a, T b) {
  return b < a ? b : a;
}

template <class T>
COPPICE_SHARED T larger(T a, T b) {
  return a < b ? b : a;
}

template <class T>
COPPICE_SHARED T divide_up(T total, T part) {
  return (total + part - 1) / part;
}

}  // namespace coppice
