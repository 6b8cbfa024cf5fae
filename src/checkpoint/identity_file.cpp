#include "checkpoint/identity_file.h"

#include <fmt/ranges.h>

#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "checkpoint/frames.h"

namespace coppice {
namespace {

constexpr std::string_view format_key = "format";
constexpr size_t digest_length = 16;  // a value this long would tell the user nothing

std::span<const std::byte> bytes_of(const std::string& text) { return std::as_bytes(std::span(text)); }

std::string text_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

using IdentityParts = decltype(Identity::parts);

// Takes the frames up to the one without a key. None if one is damaged.
std::optional<IdentityParts> read_identity(std::span<const std::byte>& rest, uint64_t seed) {
  IdentityParts identity;
  while (const std::optional<CheckedFrame> frame = read_frame(rest, seed)) {
    rest = rest.subspan(frame->size);
    if (frame->key.empty()) return identity;
    identity.emplace(frame->key, text_of(frame->value));
    seed = frame->checksum;
  }
  return std::nullopt;
}

std::vector<std::string> differences(IdentityParts saved, IdentityParts now) {
  for (const auto& entry : saved) now.try_emplace(entry.first, "none");
  std::vector<std::string> found;
  for (const auto& [name, value] : now) {
    const std::string& old = saved.try_emplace(name, "none").first->second;
    if (old == value) continue;
    const bool is_readable = old.size() < digest_length && value.size() < digest_length;
    found.push_back(is_readable ? fmt::format("{} (was {}, now {})", name, old, value) : name);
  }
  return found;
}

}  // namespace

std::vector<std::byte> identity_file_bytes(const Identity& identity, uint32_t format) {
  std::vector<std::byte> bytes;
  uint64_t seed = add_frame(bytes, format_key, bytes_of(std::to_string(format)), 0);
  for (const auto& [name, value] : identity.parts) seed = add_frame(bytes, name, bytes_of(value), seed);
  add_frame(bytes, "", {}, seed);
  return bytes;
}

void add_revision_mark(std::vector<std::byte>& bytes) { add_frame(bytes, "revised", {}, 0); }

SavedIdentity check_identity_file(std::span<const std::byte> saved, const Identity& identity,
                                  const std::filesystem::path& folder) {
  const std::optional<CheckedFrame> first = read_frame(saved, 0);
  if (!first || first->key != format_key) return SavedIdentity::damaged;
  const uint64_t format = std::strtoull(text_of(first->value).c_str(), nullptr, 10);
  if (format > checkpoint_format) {
    throw InputError(
        "the checkpoint in {} has format version {}, and this coppice reads up to {}; resume with the newer "
        "coppice that wrote it, or start again with --fresh",
        in_quotes(folder.string()), format, checkpoint_format);
  }
  std::span<const std::byte> rest = saved.subspan(first->size);
  const std::optional<IdentityParts> earlier = read_identity(rest, first->checksum);
  if (!earlier || (!rest.empty() && !read_frame(rest, 0))) return SavedIdentity::damaged;
  const std::vector<std::string> changed = differences(*earlier, identity.parts);
  if (changed.empty()) return SavedIdentity::same;
  if (rest.empty() && changed == std::vector{identity.revised_part}) return SavedIdentity::outdated;
  throw InputError(
      "this job differs from the one saved in {} in {}; choose another --output, or pass --fresh to discard "
      "the earlier checkpoint and results",
      in_quotes(folder.string()), fmt::join(changed, " and in "));
}

}  // namespace coppice
