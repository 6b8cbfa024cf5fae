#include "output/page/live_page.h"

#include <algorithm>

#include "base/atomic_file.h"
#include "output/files/result_files.h"

namespace coppice {
namespace {

constexpr double least_refresh_seconds = 3;
constexpr double most_refresh_seconds = 120;
constexpr double runs_per_write = 300;

bool lacks_results(const OutputFolder& folder) {
  std::error_code ignored;
  return !std::filesystem::exists(folder.path() / page_file_name, ignored) &&
         !std::filesystem::exists(folder.path() / "summary.json", ignored);
}

}  // namespace

LivePage::LivePage(const ReportPage& page, OutputFolder& folder, const Stopwatch& since_start,
                   std::function<RunFacts()> facts)
    : page_(page),
      folder_(folder),
      since_start_(since_start),
      facts_(std::move(facts)),
      may_write_(lacks_results(folder)),
      due_seconds_(since_start.seconds() + least_refresh_seconds),
      refresh_seconds_(least_refresh_seconds) {}

RunFacts LivePage::facts_now() const {
  RunFacts facts = facts_();
  facts.total_seconds = since_start_.seconds();
  return facts;
}

void LivePage::update(const Progress& progress) {
  const double now = since_start_.seconds();
  if (progress.stage != stage_ || progress.fraction < stage_start_fraction_) {
    stage_ = progress.stage;
    stage_start_seconds_ = now;
    stage_start_fraction_ = progress.fraction;
  }
  if (!may_write_ || now < due_seconds_) return;

  const double done = progress.fraction - stage_start_fraction_;
  const double elapsed = now - stage_start_seconds_;
  std::optional<double> left;
  if (done > 1e-6 && elapsed > 0.5) left = elapsed / done * (1 - progress.fraction);
  write([&] { return page_.of_running(progress, left, refresh_seconds_, facts_now()); });
  const double cost = since_start_.seconds() - now;
  seconds_ += cost;
  refresh_seconds_ = std::clamp(runs_per_write * cost, least_refresh_seconds, most_refresh_seconds);
  due_seconds_ = now + refresh_seconds_;
}

void LivePage::end(const JobResult& result, Status status, const std::string& why) {
  if (has_written_) write([&] { return page_.of_ended(result, status, why, facts_now()); });
}

void LivePage::write(const std::function<std::string()>& text) {
  try {
    const std::string name(page_file_name);
    write_atomically(folder_.staged(name), text());
    folder_.refresh(name);
    has_written_ = true;
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the results' own writes will say why
  }
}

}  // namespace coppice
