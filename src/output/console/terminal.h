// Whether a person is watching the output, and what is safe to show them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace coppice {

// The width of the terminal on which the standard output ends up. None if it goes to a file or a pipe, also
// by way of a launcher, or if the terminal cannot redraw a line.
std::optional<int> terminal_columns();

// With escapes for control characters, invisible characters and invalid UTF-8, so that a user's text cannot
// move the cursor or forge a line. A message may span lines; a name may not.
std::string printable(std::string_view text);
std::string printable_lines(std::string_view text);

}  // namespace coppice
