#include "config/job_text.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "base/error.h"
#include "base/text.h"
#include "config/job.h"

namespace coppice {
namespace {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

void append_utf8(char32_t code, std::string& text) {
  const unsigned followers = (code >= 0x80 ? 1 : 0) + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  const unsigned lead = followers == 0 ? 0 : 0xff80U >> followers;
  text += static_cast<char>(lead | (code >> (6 * followers)));
  for (unsigned i = followers; i > 0; --i)
    text += static_cast<char>(0x80U | ((code >> (6 * (i - 1))) & 0x3fU));
}

// Windows PowerShell writes this by default.
std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit_at = [&](std::size_t index) -> char32_t {
    const auto first = static_cast<unsigned char>(bytes[index]);
    const auto second = static_cast<unsigned char>(bytes[index + 1]);
    return big_endian ? (first * 256U) + second : (second * 256U) + first;
  };
  std::string text;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    char32_t code = unit_at(i);
    if ((code & 0xfc00U) == 0xd800 && i + 3 < bytes.size() && (unit_at(i + 2) & 0xfc00U) == 0xdc00) {
      i += 2;
      code = 0x10000 + ((code & 0x3ffU) << 10U) + (unit_at(i) & 0x3ffU);
    }
    append_utf8(code, text);
  }
  return text;
}

// Without a byte order mark, the zero half of the first character gives UTF-16 away.
std::string as_utf8(std::string_view bytes) {
  if (bytes.size() < 2) return std::string(bytes);
  if (bytes.starts_with("\xfe\xff") || bytes[0] == 0) return from_utf16(bytes, true);
  if (bytes.starts_with("\xff\xfe") || bytes[1] == 0) return from_utf16(bytes, false);
  return std::string(bytes);
}

}  // namespace

std::string decode_job_text(std::string_view bytes, const Place& source) {
  if (bytes.size() > max_job_bytes) {
    source.refuse("a job may be at most 1 MiB long; give the YAML job here, and the data in its data.train");
  }
  const std::string decoded = as_utf8(bytes);
  std::string_view rest = decoded;
  while (rest.starts_with(byte_order_mark)) rest.remove_prefix(byte_order_mark.size());
  std::string text;
  for (; !rest.empty(); rest.remove_prefix(1)) {
    if (rest.starts_with("\r\n")) continue;
    const char character = rest.front() == '\r' ? '\n' : rest.front();
    if (static_cast<unsigned char>(character) < 0x20 && character != '\n' && character != '\t') {
      source.refuse(fmt::format(
          "this is not YAML text, for line {} has the control character {}; give the job as plain UTF-8",
          std::ranges::count(text, '\n') + 1, in_quotes(rest.substr(0, 1))));
    }
    text += character;
  }
  return text.ends_with('\n') ? text : text + '\n';
}

std::string read_job_file(const std::string& path) {
  const auto close = [](std::FILE* open_file) { std::fclose(open_file); };
  std::string bytes(max_job_bytes + 1, '\0');
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"), close);
  if (file) bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
  if (!file || std::ferror(file.get()) != 0) {
    const std::string cause = std::generic_category().message(errno);
    throw InputError("cannot read the job file {}: {}; give the path of a YAML file", in_quotes(path), cause);
  }
  if (bytes.size() > max_job_bytes) {
    throw InputError("{} is over 1 MiB, the limit for a job file; data files are named in a job's data.train",
                     in_quotes(path));
  }
  return bytes;
}

}  // namespace coppice
