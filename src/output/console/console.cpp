#include "output/console/console.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "output/console/terminal.h"
#include "output/console/wording.h"

namespace coppice {
namespace {

constexpr double bar_period_seconds = 0.1;
constexpr std::string_view erase_to_line_end = "\033[K";

// A long job's log stays short.
double log_period_seconds(double elapsed) { return std::clamp(elapsed / 5, 10.0, 600.0); }

void put(std::FILE* file, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), file);
  std::fflush(file);
}

// It stays short of the last column, or the terminal would wrap it.
std::string bar_line(std::string_view stage, double fraction, std::string_view words, int columns) {
  constexpr int widest_words = 66;
  const int width = std::clamp(columns - static_cast<int>(stage.size()) - widest_words, 10, 40);
  const auto filled = static_cast<size_t>(fraction * width);
  const std::string line = fmt::format("{} [{:<{}}] {}", stage, std::string(filled, '#'), width, words);
  return line.substr(0, std::max(columns - 1, 0));
}

}  // namespace

Console::Console(Outputs outputs, std::function<double()> seconds)
    : outputs_(outputs),
      seconds_(std::move(seconds)),
      next_due_(seconds_() + (outputs.terminal_columns ? 0 : log_period_seconds(0))) {}

Console::~Console() { erase_bar(); }

Log Console::log() {
  return Log([this](Log::Level level, const std::string& text) {
    if (level == Log::Level::warning) {
      show(outputs_.warnings, "warning: " + text + "\n");
    } else {
      show(outputs_.out, text + "\n");
    }
  });
}

void Console::print(std::string_view text) { show(outputs_.out, text); }

void Console::show(std::FILE* file, std::string_view lines) {
  if (file == nullptr) return;
  const std::scoped_lock lock(mutex_);
  erase_bar();
  put(file, printable_lines(lines));
}

void Console::erase_bar() {
  if (std::exchange(bar_is_shown_, false)) put(outputs_.out, fmt::format("\r{}", erase_to_line_end));
}

// Empty until there is enough to go by.
std::string Console::time_left(double now, double fraction) const {
  const double elapsed = now - stage_start_;
  const double done = fraction - stage_start_fraction_;
  if (elapsed < 0.5 || done < 1e-6) return "";
  const double left = std::ceil(elapsed / done * (1 - fraction));
  return fmt::format(", {} left", left < 10 ? fmt::format("{} s", left) : duration_text(left));
}

void Console::progress(std::string_view stage, double fraction, const std::function<std::string()>& details) {
  if (outputs_.out == nullptr) return;
  const std::scoped_lock lock(mutex_);
  const double now = seconds_();
  fraction = fraction > 0 ? std::min(fraction, 1.0) : 0;
  if (stage != stage_) {
    stage_ = stage;
    stage_start_ = now;
    stage_start_fraction_ = fraction;
  }
  if (now < next_due_) return;

  std::string words = fmt::format("{}%{}", static_cast<int>(100 * fraction), time_left(now, fraction));
  if (const std::string more = details(); !more.empty()) words += ", " + printable(more);
  if (const std::optional<int> columns = outputs_.terminal_columns) {
    put(outputs_.out, fmt::format("\r{}{}", bar_line(stage, fraction, words, *columns), erase_to_line_end));
    bar_is_shown_ = true;
    next_due_ = now + bar_period_seconds;
  } else {
    put(outputs_.out, fmt::format("{} after {}: {}\n", stage, duration_text(now), words));
    next_due_ = now + log_period_seconds(now);
  }
}

}  // namespace coppice
