// The bytes of a compressed file, or of the one file in a zip archive.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace coppice {

enum class TextCompression : std::uint8_t { none, gzip, zstd, bzip2, xz, zip };

class Unpacker {
 public:
  // `name` is for messages. Throws InputError.
  static std::unique_ptr<Unpacker> open(const std::string& path, const std::string& name,
                                        TextCompression compression);
  virtual ~Unpacker() = default;

  // Zero at the end. Damage is a LineFault of line 0.
  virtual std::size_t read(std::span<char> to) = 0;
};

}  // namespace coppice
