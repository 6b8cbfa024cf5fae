// The duckdb program: where it is, how a script runs in it, and how values and names get into a script.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace coppice {

// $COPPICE_DUCKDB if that is set; else the one installed with coppice, the one of the build, or one on PATH.
std::optional<std::string> find_duckdb();

// Such as "v1.5.6". Empty if the program does not run.
std::string duckdb_version(const std::string& program);

// Expressions that no text can break out of.
std::string sql_text(std::string_view text);
std::string sql_name(std::string_view name);
// Fails the query that uses a value of `expression`.
std::string sql_refusal(std::string_view expression, std::string_view message);

std::string from_hexadecimal(const std::string& digits);  // what a script wrote with hex()

// A script knows its folder by this name, so DuckDB never takes a user's path for a glob or a URL.
inline constexpr std::string_view script_folder = "/dev/fd/3/";

// DuckDB's own words, without those about our script.
class DuckdbError : public std::runtime_error {
 public:
  DuckdbError(const std::string& message, bool lacked_memory)
      : std::runtime_error(message), lacks_memory(lacked_memory) {}

  bool lacks_memory;
};

struct Cancelled : std::exception {};

struct Duckdb {
  std::string program;
  std::filesystem::path folder;   // for scripts, messages and what does not fit in memory
  std::int64_t memory_bytes = 0;  // of the whole process; zero: no limit

  // Runs `script` on one thread of a process of its own, which is gone when this returns or throws. `number`
  // keeps its files apart from those of other runs. Throws DuckdbError, Cancelled or std::system_error.
  void run(std::string_view script, std::size_t number, const std::atomic<bool>& cancelled) const;
};

}  // namespace coppice
