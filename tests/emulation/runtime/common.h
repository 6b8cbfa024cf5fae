// What all parts of the emulation use.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <random>

// The address sanitizer's interface. Its own header ships with the compiler, where a linter may not find it.
extern "C" {
void __asan_poison_memory_region(const volatile void* data, size_t bytes);
void __asan_unpoison_memory_region(const volatile void* data, size_t bytes);
const char* __asan_locate_address(void* address, char* name, size_t name_size, void** region,
                                  size_t* region_size);
}

namespace coppice::emulation {

// For what a real GPU would answer with a fault, a hang or a wrong result.
inline void require(bool holds, const char* otherwise) {
  if (holds) return;
  std::fprintf(stderr, "emulated GPU: %s\n", otherwise);
  std::abort();
}

// Decides every order and delay that CUDA leaves open.
inline std::minstd_rand& chance() {
  static std::minstd_rand generator = [] {
    const char* text = std::getenv("COPPICE_EMULATION_SEED");
    std::seed_seq seed{text == nullptr ? 0 : std::strtoul(text, nullptr, 10)};
    return std::minstd_rand(seed);
  }();
  return generator;
}

inline constexpr int poison_byte = 0xa5;  // of memory that nobody has written
inline constexpr size_t most_shared_bytes = size_t{64} << 10U;

}  // namespace coppice::emulation
