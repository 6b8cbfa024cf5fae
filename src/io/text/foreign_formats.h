// Files that would be taken for text, but whose first bytes show them to be something else.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace coppice {

// For a signature of plain letters: a header may start with them too, but goes on as text.
bool starts_binary_with(std::string_view head, std::string_view signature);

// Throws an InputError that names the format and the way out. `head` is after decompression.
void refuse_foreign_format(const std::string& name, std::string_view head);

// The same for a zip archive with these files, unless it has one that may be text.
void require_one_member(const std::string& name, std::span<const std::string> members);

}  // namespace coppice
