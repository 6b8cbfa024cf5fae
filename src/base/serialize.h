// Values as bytes and back, through cereal. A struct that is not plain lists its fields in `serialize`.
// Checkpoints store these bytes: a plain value as it lies in memory, and a size in 64 bits before a sequence.
#pragma once

#include <cereal/cereal.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/set.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/tuple.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/vector.hpp>
#include <span>
#include <vector>

namespace coppice {

using Bytes = std::vector<std::byte>;

template <class T>
concept Plain = std::is_trivially_copyable_v<T>;

class ByteWriter : public cereal::OutputArchive<ByteWriter> {
 public:
  ByteWriter() : OutputArchive(this) {}

  template <class... Values>
  ByteWriter& put(const Values&... values) {
    return (*this)(values...);
  }

  void append(const void* data, size_t size);

  Bytes take() { return std::move(bytes_); }

 private:
  Bytes bytes_;
};

class ByteReader : public cereal::InputArchive<ByteReader> {
 public:
  explicit ByteReader(std::span<const std::byte> bytes) : InputArchive(this), rest_(bytes) {}

  bool done() const { return rest_.empty(); }

  template <class T>
  T get() {
    T value{};
    (*this)(value);
    return value;
  }

  void read(void* to, size_t size);

 private:
  std::span<const std::byte> rest_;
};

template <class... Values>
Bytes pack(const Values&... values) {
  return ByteWriter().put(values...).take();
}

template <class T>
T unpack(std::span<const std::byte> bytes) {
  return ByteReader(bytes).get<T>();
}

// ---- What cereal asks of an archive

template <class T>
inline constexpr bool is_left_to_cereal = false;
template <class T>
inline constexpr bool is_left_to_cereal<cereal::BinaryData<T>> = true;
template <class T>
inline constexpr bool is_left_to_cereal<cereal::SizeTag<T>> = true;
template <class T>
inline constexpr bool is_left_to_cereal<cereal::NameValuePair<T>> = true;
template <class T>
inline constexpr bool is_left_to_cereal<std::optional<T>> = true;
template <class Key, class Value>
inline constexpr bool is_left_to_cereal<cereal::MapItem<Key, Value>> = true;

template <class T>
concept CopiedWhole = Plain<T> && !std::is_enum_v<T> && !is_left_to_cereal<T>;

template <CopiedWhole T>
void save(ByteWriter& writer, const T& value) {
  writer.append(&value, sizeof value);
}

template <CopiedWhole T>
void load(ByteReader& reader, T& value) {
  reader.read(&value, sizeof value);
}

template <class T>
void save(ByteWriter& writer, const cereal::BinaryData<T>& binary) {
  writer.append(binary.data, binary.size);
}

template <class T>
void load(ByteReader& reader, cereal::BinaryData<T>& binary) {
  reader.read(binary.data, binary.size);
}

// cereal would take these one at a time.
template <Plain T>
  requires(!std::is_arithmetic_v<T>)
void save(ByteWriter& writer, const std::vector<T>& values) {
  writer.put(uint64_t{values.size()}).append(values.data(), values.size() * sizeof(T));
}

template <Plain T>
  requires(!std::is_arithmetic_v<T>)
void load(ByteReader& reader, std::vector<T>& values) {
  values.resize(reader.get<uint64_t>());
  reader.read(values.data(), values.size() * sizeof(T));
}

template <class Archive>
concept ByteArchive = std::is_same_v<Archive, ByteWriter> || std::is_same_v<Archive, ByteReader>;

template <ByteArchive Archive, class T>
void serialize(Archive& archive, cereal::NameValuePair<T>& named) {
  archive(named.value);
}

template <ByteArchive Archive, class T>
void serialize(Archive& archive, cereal::SizeTag<T>& tag) {
  archive(tag.size);
}

}  // namespace coppice

CEREAL_SETUP_ARCHIVE_TRAITS(coppice::ByteReader, coppice::ByteWriter)
