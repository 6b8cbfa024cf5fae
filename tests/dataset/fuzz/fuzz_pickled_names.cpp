// Any bytes give names or a refusal, and the names are never longer than their UTF-8 could be.
#include <cstdint>
#include <cstdlib>

#include "io/hdf5/pickled_names.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto names = coppice::pickled_names({reinterpret_cast<const char*>(data), size});
  size_t bytes = 0;
  for (const std::string& name : names.value_or(std::vector<std::string>())) bytes += name.size();
  if (bytes > 2 * size) std::abort();
  return 0;
}
