// Packs plain values, vectors of them and strings into a message, and takes them out in the same order.
#pragma once

#include <cstring>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "comm/comm.h"

namespace coppice {

template <class T>
concept Plain = std::is_trivially_copyable_v<T>;

class ByteWriter {
 public:
  template <Plain T>
  void put(const T& value) {
    append(std::as_bytes(std::span(&value, 1)));
  }

  template <Plain T>
  void put_all(std::span<const T> values) {
    put<uint64_t>(values.size());
    append(std::as_bytes(values));
  }

  template <Plain T>
  void put_all(const std::vector<T>& values) {
    put_all(std::span(values));
  }

  void put_text(const std::string& text) { put_all(std::span<const char>(text)); }

  Bytes take() { return std::move(bytes_); }

 private:
  void append(std::span<const std::byte> more) {
    const size_t end = bytes_.size();
    bytes_.resize(end + more.size());
    if (!more.empty()) std::memcpy(bytes_.data() + end, more.data(), more.size());
  }

  Bytes bytes_;
};

class ByteReader {
 public:
  explicit ByteReader(std::span<const std::byte> bytes) : rest_(bytes) {}

  bool done() const { return rest_.empty(); }

  template <Plain T>
  T get() {
    T value;
    read(&value, sizeof value);
    return value;
  }

  template <Plain T>
  std::vector<T> get_all() {
    std::vector<T> values(get<uint64_t>());
    read(values.data(), values.size() * sizeof(T));
    return values;
  }

  std::string get_text() {
    const auto letters = get_all<char>();
    return {letters.begin(), letters.end()};
  }

 private:
  void read(void* to, size_t size) {
    if (size > rest_.size()) throw std::logic_error("a message between ranks is shorter than its contents");
    if (size > 0) std::memcpy(to, rest_.data(), size);
    rest_ = rest_.subspan(size);
  }

  std::span<const std::byte> rest_;
};

// Collective. Every rank's values, one rank after another.
template <Plain T>
std::vector<T> all_gather_joined(Comm& comm, const std::vector<T>& mine) {
  std::vector<T> all;
  for (const Bytes& part : comm.all_gather(std::as_bytes(std::span(mine)))) {
    const size_t end = all.size();
    all.resize(end + part.size() / sizeof(T));
    if (!part.empty()) std::memcpy(all.data() + end, part.data(), part.size());
  }
  return all;
}

}  // namespace coppice
