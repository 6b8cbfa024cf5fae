#include "cli/root_rank.h"

#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "output/console/terminal.h"
#include "output/console/wording.h"

namespace coppice {

Console make_console(const Comm& comm, bool quiet, const Stopwatch& since_start) {
  Console::Outputs outputs;
  if (comm.is_root()) outputs = {quiet ? nullptr : stdout, stderr, terminal_columns()};
  return {outputs, [since_start] { return since_start.seconds(); }};
}

void on_root(Comm& comm, const std::function<void()>& work) {
  comm.agree([&] {
    if (comm.is_root()) work();
  });
}

Job load_job(Comm& comm, const std::string& path, const std::vector<std::string>& overrides, Log& log) {
  std::string text;
  on_root(comm, [&] { text = read_job_file(path); });
  comm.broadcast(text);
  Job job;
  comm.agree([&] { job = parse_job(text, path, overrides, log); });
  return job;
}

std::string workers_text(const Comm& comm, int threads) {
  return count_text(comm.size(), "rank") + " of " + count_text(threads, "thread");
}

}  // namespace coppice
