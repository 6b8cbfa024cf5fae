// A file of checksummed frames, each a key and a value.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace coppice {

struct CheckedFrame {
  std::string_view key;
  std::span<const std::byte> value;
  std::uint64_t checksum = 0;
  std::size_t size = 0;  // with its header
};

// The frame at the start of `bytes`, if it is whole and was written with this seed.
std::optional<CheckedFrame> read_frame(std::span<const std::byte> bytes, std::uint64_t seed);

// How far it is to the next place where a frame might begin, or to the end. At least 1.
std::size_t distance_to_next_frame(std::span<const std::byte> bytes);

// Returns the frame's checksum.
std::uint64_t add_frame(std::vector<std::byte>& to, std::string_view key, std::span<const std::byte> value,
                        std::uint64_t seed);

// As much as can be read; empty if there is no such file.
std::vector<std::byte> readable_bytes(const std::filesystem::path& path);

// Every call throws std::system_error, naming the file, if the system refuses.
class FrameFile {
 public:
  explicit FrameFile(std::filesystem::path path);  // makes it if need be
  FrameFile(const FrameFile&) = delete;
  FrameFile& operator=(const FrameFile&) = delete;
  ~FrameFile();

  void write_at(std::size_t offset, std::span<const std::byte> bytes);
  void cut_at(std::size_t size);
  void sync();

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace coppice
