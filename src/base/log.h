// Where the layers below the console say things to the user.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace coppice {

// Only rank 0's log is shown, so a message must be known there.
class Log {
 public:
  enum class Level : unsigned char { note, warning };
  using Sink = std::function<void(Level, const std::string&)>;

  Log() = default;  // shows nothing
  explicit Log(Sink sink) : sink_(std::move(sink)) {}

  void note(const std::string& text) const {
    if (sink_) sink_(Level::note, text);
  }

  // Warnings also go into the summary, each once.
  void warn(const std::string& text) {
    for (const std::string& earlier : warnings_) {
      if (earlier == text) return;
    }
    warnings_.push_back(text);
    if (sink_) sink_(Level::warning, text);
  }

  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  Sink sink_;
  std::vector<std::string> warnings_;
};

}  // namespace coppice
