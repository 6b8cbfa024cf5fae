// The bytes of a file as they lie on its disk.
#pragma once

#include <cerrno>
#include <fstream>
#include <system_error>

#include "io/text/line_fault.h"
#include "io/text/unpacker.h"

namespace coppice {

class StoredBytes final : public Unpacker {
 public:
  StoredBytes(const std::string& path, const std::string& name, std::int64_t offset = 0)
      : file_(path, std::ios::binary) {
    if (!file_) throw InputError("cannot open {}: {}", name, std::generic_category().message(errno));
    file_.seekg(offset);
  }

  std::size_t read(std::span<char> to) override {
    file_.read(to.data(), std::ssize(to));
    if (file_.bad()) throw LineFault(0, "the file cannot be read: " + std::generic_category().message(errno));
    return file_.gcount();
  }

 private:
  std::ifstream file_;
};

}  // namespace coppice
