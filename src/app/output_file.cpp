#include "app/output_file.h"

#include <system_error>

#include "base/error.h"
#include "base/text.h"
#include "source/variables.h"

namespace coppice {
namespace {

namespace fs = std::filesystem;

void check_may_replace(const std::string& given, const fs::path& output, std::span<const fs::path> inputs) {
  if (!fs::is_regular_file(output))
    throw InputError("--output {} is there but is not a plain file; choose another name", in_quotes(given));
  std::error_code ignored;
  for (const fs::path& input : inputs) {
    if (!fs::equivalent(input, output, ignored)) continue;
    throw InputError("--output {} would replace {}, which this command reads; choose another name",
                     in_quotes(given), in_quotes(input.string()));
  }
}

}  // namespace

std::unique_ptr<AtomicFile> open_output_file(const std::string& given, std::span<const fs::path> inputs) {
  try {
    fs::path output = expand_variables(given);
    if (fs::exists(output)) {
      check_may_replace(given, output, inputs);
      output = fs::canonical(output);
    }
    return std::make_unique<AtomicFile>(output);
  } catch (const std::system_error& error) {
    throw InputError(
        "cannot write --output {}: {}; name a file in a folder that exists and that you may write to",
        in_quotes(given), error.code().message());
  }
}

}  // namespace coppice
