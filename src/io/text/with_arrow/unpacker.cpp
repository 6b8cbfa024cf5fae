#include "io/text/unpacker.h"

#include <archive.h>
#include <archive_entry.h>
#include <arrow/util/compression.h>

#include <algorithm>
#include <clocale>
#include <filesystem>
#include <vector>

#include "base/text.h"
#include "io/text/foreign_formats.h"
#include "io/text/line_fault.h"
#include "io/text/stored_bytes.h"

namespace coppice {
namespace {

constexpr size_t packed_step_bytes = 64 << 10;

LineFault damage(std::string_view cause) {
  return {0, fmt::format("the compressed data is corrupt or truncated here or further on ({}); copy or write "
                         "the file again",
                         cause)};
}

template <class T>
T value_of(arrow::Result<T> result) {
  if (!result.ok()) throw InputError("Apache Arrow cannot decompress: {}", result.status().message());
  return std::move(result).ValueUnsafe();
}

// libarchive has these codecs too, but it checks no gzip checksum, and takes a damaged member for the end.
class ArrowUnpacker final : public Unpacker {
 public:
  ArrowUnpacker(const std::string& path, const std::string& name, arrow::Compression::type codec)
      : file_(path, name),
        codec_(value_of(arrow::util::Codec::Create(codec))),
        stream_(value_of(codec_->MakeDecompressor())) {}

  size_t read(std::span<char> to) override {
    while (true) {
      if (taken_ == packed_.size()) {
        packed_.resize(packed_step_bytes);
        packed_.resize(file_.read(packed_));
        taken_ = 0;
      }
      if (stream_->IsFinished()) {
        if (packed_.empty()) return 0;
        // Tapes and some archivers pad with zeros.
        taken_ = std::min(packed_.find_first_not_of('\0', taken_), packed_.size());
        if (taken_ == packed_.size()) continue;
        if (const arrow::Status status = stream_->Reset(); !status.ok()) throw damage(status.message());
      }
      const std::string_view from = std::string_view(packed_).substr(taken_);
      const auto step = stream_->Decompress(std::ssize(from), reinterpret_cast<const uint8_t*>(from.data()),
                                            std::ssize(to), reinterpret_cast<uint8_t*>(to.data()));
      if (!step.ok()) throw damage(step.status().message());
      taken_ += step->bytes_read;
      if (step->bytes_written > 0) return step->bytes_written;
      if (step->bytes_read == 0 && !stream_->IsFinished())
        throw LineFault(0, "the compressed data is truncated; copy or write the file again");
    }
  }

 private:
  StoredBytes file_;
  std::unique_ptr<arrow::util::Codec> codec_;
  std::shared_ptr<arrow::util::Decompressor> stream_;
  std::string packed_;
  size_t taken_ = 0;
};

// libarchive gives names in this thread's locale, and none that the locale cannot spell.
class Utf8Locale {
 public:
  Utf8Locale() : utf8_(newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)), before_(uselocale(utf8_)) {}
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() {
    uselocale(before_);
    if (utf8_ != nullptr) freelocale(utf8_);
  }

 private:
  locale_t utf8_;
  locale_t before_;
};

// What macOS and Windows pack along unasked.
bool is_litter(const std::filesystem::path& member) {
  const std::string name = member.filename().string();
  return member.native().starts_with("__MACOSX/") || name.starts_with("._") || name == ".DS_Store" ||
         name == "Thumbs.db" || name == "desktop.ini";
}

class ArchiveUnpacker final : public Unpacker {
 public:
  ArchiveUnpacker(const std::string& path, const std::string& name, TextCompression compression)
      : name_(name), archive_(archive_read_new(), archive_read_free) {
    if (compression == TextCompression::zip) {
      archive_read_support_format_zip_seekable(archive_.get());
    } else {
      archive_read_support_filter_xz(archive_.get());
      archive_read_support_format_raw(archive_.get());
      archive_read_support_format_empty(archive_.get());
    }
    if (archive_read_open_filename(archive_.get(), path.c_str(), packed_step_bytes) != ARCHIVE_OK) refuse();
  }

  // Goes to the next file, and gives its name.
  std::optional<std::string> next_member() {
    const Utf8Locale locale;
    while (true) {
      archive_entry* entry = nullptr;
      const int status = archive_read_next_header(archive_.get(), &entry);
      is_at_end_ = status == ARCHIVE_EOF;
      if (is_at_end_) return std::nullopt;
      if (status < ARCHIVE_WARN) refuse();
      if (archive_entry_is_encrypted(entry) != 0)
        throw InputError("{} is an encrypted zip archive; unzip it", name_);
      const char* spelt = archive_entry_pathname(entry);
      std::string member = spelt == nullptr ? "?" : spelt;
      if (archive_entry_filetype(entry) == AE_IFREG && !is_litter(member)) return member;
    }
  }

  size_t read(std::span<char> to) override {
    const la_ssize_t size = is_at_end_ ? 0 : archive_read_data(archive_.get(), to.data(), to.size());
    if (size >= 0) return size;
    if (cause().starts_with("Unsupported")) throw InputError("{}: {}; unzip it", name_, cause());
    throw damage(cause());
  }

 private:
  std::string cause() const {
    const char* said = archive_error_string(archive_.get());
    const std::string_view text = said == nullptr ? "it ends early" : said;
    return std::string(text.substr(0, text.find('\n')));
  }

  [[noreturn]] void refuse() const {
    throw InputError("{} is a corrupt or truncated archive ({}); copy or write it again", name_, cause());
  }

  std::string name_;
  std::unique_ptr<archive, decltype(&archive_read_free)> archive_;
  bool is_at_end_ = false;
};

}  // namespace

std::unique_ptr<Unpacker> Unpacker::open(const std::string& path, const std::string& name,
                                         TextCompression compression) {
  using enum TextCompression;
  if (compression == gzip) return std::make_unique<ArrowUnpacker>(path, name, arrow::Compression::GZIP);
  if (compression == zstd) return std::make_unique<ArrowUnpacker>(path, name, arrow::Compression::ZSTD);
  if (compression == bzip2) return std::make_unique<ArrowUnpacker>(path, name, arrow::Compression::BZ2);
  if (compression == zip) {
    ArchiveUnpacker listing(path, name, zip);
    std::vector<std::string> members;
    while (auto member = listing.next_member()) members.push_back(std::move(*member));
    require_one_member(name, members);
  }
  auto unpacker = std::make_unique<ArchiveUnpacker>(path, name, compression);
  unpacker->next_member();
  return unpacker;
}

}  // namespace coppice
