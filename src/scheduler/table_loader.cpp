#include "scheduler/table_loader.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "comm/bytes.h"
#include "fit/footprint.h"
#include "io/source/memory_limit.h"

namespace coppice {
namespace {

// Collective.
std::vector<ReadingShare> gather_readings(Comm& world, const RankReading& own) {
  constexpr size_t most_names = 8;
  ReadingShare share{own.rows, std::ssize(own.files), own.files};
  if (own.files.size() > most_names) share.names = {own.files.front(), own.files.back()};
  return all_gather_values(world, share);
}

// Of a dataset as it is loaded. A rank holds the same rows for any max_bin, so its own labels will do.
std::string fingerprint_of(const Dataset& data) {
  uint64_t hash = 0;
  const auto add = [&](const auto& values) {
    hash = XXH3_64bits_withSeed(values.data(), std::span(values).size_bytes(), hash);
  };
  add(data.labels);
  for (const std::vector<float>& labels : data.searches.labels) add(labels);
  add(data.searches.subset_of_row);
  for (const std::string& name : data.search_names()) add(name);
  for (const std::string& name : data.schema.classes) add(name);
  return fmt::format("{} {}", data.content_digest, hash);
}

std::string files_text(const ReadingShare& share) {
  if (share.files == 0) return "";
  const std::string first = in_quotes(share.names.front());
  const std::string last = in_quotes(share.names.back());
  if (share.files <= 2) return " from " + (share.files == 1 ? first : first + " and " + last);
  return fmt::format(" from {}, {} to {}", count_text(share.files, "file"), first, last);
}

void note_readings(std::span<const ReadingShare> shares, const Log& log) {
  constexpr size_t most_lines = 8;
  if (shares.size() == 1) return;
  if (shares.size() <= most_lines) {
    for (size_t rank = 0; rank < shares.size(); ++rank) {
      log.note(fmt::format("rank {} read {}{}", rank, count_text(shares[rank].rows, "row"),
                           files_text(shares[rank])));
    }
    return;
  }
  const auto [fewest, most] = std::ranges::minmax_element(shares, {}, &ReadingShare::rows);
  log.note(fmt::format("the {} ranks read between {} and {} each; summary.json says which read what",
                       shares.size(), count_text(fewest->rows), count_text(most->rows, "row")));
}

void note_admission(const Admission& admission, int ranks, const Log& log) {
  if (admission.team_ranks < ranks) {
    log.note(fmt::format("{} of {} each hold all rows and take different fits",
                         count_text(ranks / admission.team_ranks, "team"),
                         count_text(admission.team_ranks, "rank")));
  }
  const std::string on_gpu =
      admission.gpu_bytes > 0 ? fmt::format(", and {} on its GPU", bytes_text(admission.gpu_bytes)) : "";
  log.note(fmt::format("a rank will need about {} of memory{}", bytes_text(admission.host_bytes), on_gpu));
}

}  // namespace

TableLoader::TableLoader(const JobContext& context, const TableSource& source,
                         std::span<const FitGroup> groups, Observer& observer, Log& log)
    : context_(context), observer_(observer) {
  Comm& world = context.comm;
  const Hardware hardware = find_hardware(world, context.placement, context.device, context.job);
  const Stopwatch finding;
  inputs_ = find_inputs(reading_with(log), source);
  report_.sql_seconds = inputs_->train.sql_seconds +
                        (inputs_->validation ? inputs_->validation->sql_seconds : 0) +
                        (inputs_->test ? inputs_->test->sql_seconds : 0);
  report_.read_seconds = std::max(0.0, finding.seconds() - report_.sql_seconds);

  const auto admit = [&](const TableEstimate& estimate) {
    const Admission admission = admit_job(context.job, groups, estimate, hardware, world.size());
    note_admission(admission, world.size(), log);
    report_.estimated_host_bytes = admission.host_bytes;
    report_.estimated_gpu_bytes = admission.gpu_bytes;
    return report_.team_ranks = admission.team_ranks;
  };
  const int max_bin = groups.front().params.max_bin;
  load({.max_bin = max_bin, .admit = admit}, log);
  if (groups.back().params.max_bin == max_bin) inputs_.reset();  // which frees the SQL step's scratch space

  const Dataset& data = table_->data();
  if (inputs_) fingerprint_ = fingerprint_of(data);
  report_.features = std::ssize(data.schema.feature_names);
  report_.local_rows = data.train.local_end - data.train.local_begin;
  report_.readings = gather_readings(world, data.reading);
  note_readings(report_.readings, log);
  observer.on_rows(data, report_);
}

Reading TableLoader::reading_with(Log& log) const {
  const Job& job = context_.job;
  return {.comm = context_.comm,
          .data = job.data,
          .log = log,
          .threads = context_.placement.threads,
          .memory_bytes = context_.memory_bytes(),
          .scratch = job.scratch(),
          .progress =
              [this](std::string_view stage, double fraction) {
                if (context_.comm.is_root())
                  observer_.on_progress({.stage = std::string(stage), .fraction = fraction});
              },
          .stop = &context_.stop};
}

void TableLoader::load(int max_bin) {
  Log unheard;  // the rows are the same as before, and so is all that there is to say of them
  const ReadingNotice notice(observer_);
  load({.max_bin = max_bin, .team_ranks = report_.team_ranks}, unheard);
  context_.comm.agree([&] {
    if (fingerprint_of(table_->data()) == fingerprint_) return;
    throw InputError(
        "the data changed while the job ran: it is read again for each max_bin, and now holds other rows. "
        "Put the files back and run the job again, or add --fresh to start over with the new ones");
  });
}

void TableLoader::load(const BinOptions& options, Log& log) {
  table_.reset();
  Dataset data = load_dataset(reading_with(log), inputs_.value(), context_.job, options);
  const int64_t spare_bytes = (context_.memory_bytes() - resident_bytes()) / 3;
  table_ = std::make_unique<BinnedTable>(std::move(data), options.max_bin, context_.device,
                                         context_.placement.threads, spare_bytes);
  report_.read_seconds += table_->data().read_seconds;
  report_.bin_seconds += table_->data().bin_seconds;
}

}  // namespace coppice
