#include "cli/slurm_clock.h"

#include <array>
#include <charconv>
#include <cstdlib>
#include <ctime>
#include <sstream>

#include "base/program_output.h"

namespace coppice {
namespace {

constexpr double squeue_seconds = 5;

template <class Number>
std::optional<Number> whole_number(std::string_view text) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::optional<int64_t> ask_squeue(const std::string& job) {
  // The id of a job array also lists its other tasks.
  std::istringstream lines(
      program_output({"squeue", "--noheader", "--jobs", job, "--format", "%A %L"}, squeue_seconds)
          .value_or(""));
  for (std::string id, left; lines >> id >> left;) {
    if (id == job) return parse_slurm_duration(left);
  }
  return std::nullopt;
}

}  // namespace

std::optional<int64_t> parse_slurm_duration(std::string_view text) {
  constexpr std::array<int64_t, 4> units = {1, 60, 3600, 86400};
  int64_t seconds = 0;
  for (const int64_t unit : units) {
    const size_t mark = text.find_last_of(":-");
    const auto count = whole_number<uint32_t>(text.substr(mark + 1));
    if (!count) return std::nullopt;
    seconds += *count * unit;
    if (mark == std::string_view::npos) return unit > 1 ? std::optional(seconds) : std::nullopt;
    text = text.substr(0, mark);
  }
  return std::nullopt;
}

std::optional<int64_t> slurm_seconds_left() {
  if (const char* text = std::getenv("SLURM_JOB_END_TIME")) {
    // One that has passed is out of date: the limit was raised.
    const int64_t end = whole_number<int64_t>(text).value_or(0);
    const int64_t now = std::time(nullptr);
    if (end > now) return end - now;
  }
  const char* job = std::getenv("SLURM_JOB_ID");
  return job != nullptr && whole_number<uint32_t>(job) ? ask_squeue(job) : std::nullopt;
}

}  // namespace coppice
