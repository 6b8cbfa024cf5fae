#include "base/serialize.h"

#include <cstring>
#include <stdexcept>

namespace coppice {

void ByteWriter::append(const void* data, size_t size) {
  const auto* first = static_cast<const std::byte*>(data);
  bytes_.insert(bytes_.end(), first, first + size);
}

void ByteReader::read(void* to, size_t size) {
  if (size > rest_.size()) throw std::logic_error("a message between ranks is shorter than its contents");
  if (size > 0) std::memcpy(to, rest_.data(), size);
  rest_ = rest_.subspan(size);
}

}  // namespace coppice
