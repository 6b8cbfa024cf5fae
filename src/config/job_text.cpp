#include "config/job_text.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "base/decoding.h"
#include "base/error.h"
#include "base/text.h"
#include "config/job.h"

namespace coppice {
namespace {

// Windows PowerShell writes UTF-16 by default. Values are checked as they are read, so comments need not be
// valid.
std::string as_utf8(std::string_view bytes, const Place& source) {
  const std::string encoding = marked_encoding(bytes).value_or("UTF-8");
  if (encoding == "UTF-8") return std::string(bytes);
  std::string text;
  if (!Decoder(encoding).append_all(bytes, text)) {
    source.refuse(
        fmt::format("line {} is not the {} that the file's byte-order mark names; save the job as UTF-8",
                    std::ranges::count(text, '\n') + 1, encoding));
  }
  return text;
}

}  // namespace

std::string decode_job_text(std::string_view bytes, const Place& source) {
  if (bytes.size() > max_job_bytes) {
    source.refuse("a job may be at most 1 MiB long; give the YAML job here, and the data in its data.train");
  }
  const std::string utf8 = as_utf8(bytes, source);
  std::string_view rest = utf8;
  while (rest.starts_with(utf8_mark)) rest.remove_prefix(utf8_mark.size());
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
