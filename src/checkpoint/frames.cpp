#include "checkpoint/frames.h"

#include <fcntl.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <system_error>
#include <utility>

namespace coppice {
namespace {

static_assert(std::endian::native == std::endian::little, "stored numbers are little-endian");

constexpr std::array mark = {std::byte{0xc0}, std::byte{'p'}, std::byte{0x1c}, std::byte{0xe1}};

struct Header {
  std::array<std::byte, 4> start = mark;
  uint32_t key_size = 0;
  uint64_t value_size = 0;
  uint64_t checksum = 0;
};

// Covers the sizes too: the key's is in the seed, and their sum is the length.
uint64_t checksum_of(std::span<const std::byte> key_and_value, uint32_t key_size, uint64_t seed) {
  return XXH3_64bits_withSeed(key_and_value.data(), key_and_value.size(), seed + key_size);
}

}  // namespace

std::optional<CheckedFrame> read_frame(std::span<const std::byte> bytes, uint64_t seed) {
  Header header;
  if (bytes.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof header);
  std::span<const std::byte> body = bytes.subspan(sizeof header);
  if (header.start != mark || header.key_size > body.size() ||
      header.value_size > body.size() - header.key_size) {
    return std::nullopt;
  }
  body = body.first(header.key_size + header.value_size);
  if (checksum_of(body, header.key_size, seed) != header.checksum) return std::nullopt;
  return CheckedFrame{.key = {reinterpret_cast<const char*>(body.data()), header.key_size},
                      .value = body.subspan(header.key_size),
                      .checksum = header.checksum,
                      .size = sizeof header + body.size()};
}

size_t distance_to_next_frame(std::span<const std::byte> bytes) {
  return std::search(bytes.begin() + 1, bytes.end(), mark.begin(), mark.end()) - bytes.begin();
}

uint64_t add_frame(std::vector<std::byte>& to, std::string_view key, std::span<const std::byte> value,
                   uint64_t seed) {
  Header header{.key_size = static_cast<uint32_t>(key.size()), .value_size = value.size()};
  const size_t begin = to.size();
  to.resize(begin + sizeof header + key.size() + value.size());
  const std::span<std::byte> body = std::span(to).subspan(begin + sizeof header);
  std::ranges::copy(value, std::ranges::copy(std::as_bytes(std::span(key)), body.begin()).out);
  header.checksum = checksum_of(body, header.key_size, seed);
  std::memcpy(&to[begin], &header, sizeof header);
  return header.checksum;
}

std::vector<std::byte> readable_bytes(const std::filesystem::path& path) {
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  if (error) return {};
  std::vector<std::byte> bytes(size);
  std::ifstream stream(path, std::ios::binary);
  stream.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  bytes.resize(stream.gcount());
  return bytes;
}

FrameFile::FrameFile(std::filesystem::path path) : path_(std::move(path)) {
  constexpr mode_t left_to_umask = 0666;
  descriptor_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, left_to_umask);
  if (descriptor_ < 0) fail();
}

FrameFile::~FrameFile() { close(descriptor_); }

void FrameFile::write_at(size_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0 && errno != EINTR) fail();
    if (written <= 0) continue;
    bytes = bytes.subspan(written);
    offset += written;
  }
}

void FrameFile::cut_at(size_t size) {
  if (ftruncate(descriptor_, static_cast<off_t>(size)) != 0) fail();
}

void FrameFile::sync() {
  if (fsync(descriptor_) != 0) fail();
}

void FrameFile::fail() const {
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(), "cannot write " + path_.string());
}

}  // namespace coppice
