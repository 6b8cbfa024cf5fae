// What rank 0 shows while it works: notes, warnings, and progress as a bar or as lines of a log.
#pragma once

#include <cstdio>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "base/log.h"

namespace coppice {

// Any thread may call it. A closed or full output never stops the job.
class Console {
 public:
  struct Outputs {
    std::FILE* out = nullptr;  // null: nothing is shown there
    std::FILE* warnings = nullptr;
    std::optional<int> terminal_columns;  // none: `out` is a log
  };

  // `seconds` tells the time.
  Console(Outputs outputs, std::function<double()> seconds);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();  // takes the bar away, so that an error starts on a clean line

  Log log();  // must not outlive the console

  // Whole lines.
  void print(std::string_view text);

  // Cheap enough to call all the time: `details` is called only when something is due to be shown. The time
  // left is estimated anew for each stage.
  void progress(std::string_view stage, double fraction, const std::function<std::string()>& details);

 private:
  void show(std::FILE* file, std::string_view lines);
  void erase_bar();
  std::string time_left(double now, double fraction) const;

  Outputs outputs_;
  std::function<double()> seconds_;
  std::mutex mutex_;
  bool bar_is_shown_ = false;
  double next_due_ = 0;
  std::string stage_;
  double stage_start_ = 0;
  double stage_start_fraction_ = 0;
};

}  // namespace coppice
