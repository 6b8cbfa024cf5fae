#include "io/text/text_form.h"

#include <algorithm>

#include "base/text.h"
#include "io/text/foreign_formats.h"
#include "io/text/line_fault.h"

namespace coppice {
namespace {

using namespace std::string_view_literals;

std::string head_of(const TextFile& file) { return text_at(file, 0, 1024); }

TextCompression compression_of(std::string_view head) {
  if (head.starts_with("\x1F\x8B")) return TextCompression::gzip;
  // The second is a skippable frame, which parallel compressors put first.
  if (head.starts_with("\x28\xB5\x2F\xFD") || head.starts_with("P*M\x18")) return TextCompression::zstd;
  if (head.starts_with("\xFD\x37zXZ")) return TextCompression::xz;
  if (head.starts_with("PK\x03\x04") || head.starts_with("PK\x05\x06")) return TextCompression::zip;
  // After the block size comes the mark of a block, or of the end.
  const std::string_view mark = head.substr(std::min<size_t>(head.size(), 4), 6);
  const bool is_bzip2 = head.starts_with("BZh") && (mark == "1AY&SY" || mark == "\x17rE8P\x90");
  return is_bzip2 ? TextCompression::bzip2 : TextCompression::none;
}

bool is_binary(std::string_view head) {
  const size_t controls = std::ranges::count_if(head, [](char c) {
    return static_cast<unsigned char>(c) < ' ' && "\t\n\r\x01\x1F"sv.find(c) == std::string_view::npos;
  });
  return controls >= 3 && controls * 50 > head.size();
}

// Whether a file is UTF-8, though the training files were `remembered`. A few characters of GBK or Shift-JIS
// may be valid UTF-8 by chance, so a line shows it only if the other encoding would take its characters
// apart.
bool shows_utf8(const TextFile& as_utf8, const std::string& remembered, int64_t limit) {
  constexpr int enough_lines = 100;
  Decoder decoder(remembered);
  std::string other;
  const bool shares_line_ends = decoder.append_all("\n", other) && other == "\n";
  int showing = 0;
  try {
    for (LineReader lines(as_utf8, {}); showing < enough_lines && lines.place().offset < limit;) {
      const auto line = lines.next();
      if (!line) break;
      if (line->find('\0') != std::string_view::npos) return false;
      if (shares_line_ends && is_ascii(*line)) continue;
      other.clear();
      if (!shares_line_ends || !decoder.append_all(*line, other) ||
          characters_in(other) > characters_in(*line)) {
        ++showing;
      }
    }
  } catch (const LineFault&) {
    return false;
  }
  return showing > 0;
}

// The job's reader has checked the name, though perhaps on another host.
std::string name_for_iconv(const std::string& spelling) { return iconv_name(spelling).value_or(spelling); }

std::string encoding_of(const TextFile& as_utf8, std::string_view head, const TextSettings& settings,
                        int64_t limit) {
  if (auto marked = marked_encoding(head)) return std::move(*marked);
  if (settings.told.encoding) return name_for_iconv(*settings.told.encoding);
  const std::string remembered = name_for_iconv(settings.remembered.encoding.value_or("UTF-8"));
  return remembered == "UTF-8" || shows_utf8(as_utf8, remembered, limit) ? "UTF-8" : remembered;
}

}  // namespace

TextFile inspect_text_file(const FoundFile& found, const TextSettings& settings, int64_t limit) {
  TextFile file{found.path, found.name};
  std::string head = head_of(file);
  file.form.compression = compression_of(head);
  if (file.form.compression != TextCompression::none) {
    head = head_of(file);
    if (compression_of(head) != TextCompression::none) {
      throw InputError("{} is compressed twice; unpack it", file.name);
    }
  }
  refuse_foreign_format(file.name, head);
  file.form.encoding = TextEncoding::named(encoding_of(file, head, settings, limit));
  if (is_binary(file.form.encoding.is_by_line ? head : head_of(file))) {
    throw InputError(
        "{} is not HDF5, Parquet or text from line 1 on, or it is damaged; if it is text, say how it is "
        "encoded with data.csv.encoding, such as utf-16le",
        file.name);
  }
  return file;
}

}  // namespace coppice
