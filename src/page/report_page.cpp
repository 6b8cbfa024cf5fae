#include "page/report_page.h"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "comm/bytes.h"
#include "page/page_data.h"

namespace coppice {
namespace {

using Json = nlohmann::json;

constexpr std::string_view page_template =
#include "page_template.inc"
    ;
constexpr std::string_view data_mark = "@DATA@";

// These keep the page to a few megabytes. The result files have everything.
constexpr int64_t most_candidates = 10'000;
constexpr size_t most_final_fits = 100;

std::string dump(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

// Without a '<', no text can end the script element or open a comment in it.
void append_json(std::string& page, const Json& json) {
  for (const char letter : dump(json)) {
    if (letter == '<') {
      page += "\\u003c";
    } else {
      page += letter;
    }
  }
}

// The object, with one more member: a list whose items `fill` appends, each with a comma after it.
void append_with_list(std::string& page, const Json& object, std::string_view key,
                      const std::function<void()>& fill) {
  append_json(page, object);
  page.back() = ',';
  page += fmt::format("\"{}\":[", key);
  fill();
  if (page.back() == ',') page.pop_back();
  page += "]}";
}

Json ranks_data(const std::vector<RankPlace>& places, const RunFacts& facts) {
  Json ranks = Json::array();
  for (size_t rank = 0; rank < places.size(); ++rank) {
    Json& row = ranks.emplace_back(
        Json{{"rank", rank}, {"host", places[rank].host}, {"device", places[rank].device}});
    const bool is_known = rank < facts.ranks.size();
    const RankFacts own = is_known ? facts.ranks[rank] : RankFacts();
    const auto if_known = [&](auto value) { return is_known ? Json(value) : Json(); };
    row["rows"] = if_known(own.rows);
    row["peak_memory"] = if_known(own.peak_memory_bytes);
    row["gpu_peak_memory"] = if_known(own.gpu_peak_memory_bytes);
    row["waiting"] = if_known(own.traffic.seconds);
    row["computing"] = if_known(std::max(0.0, facts.total_seconds - own.traffic.seconds));
  }
  return ranks;
}

Json phases_data(const PhaseSeconds& seconds, const Job& job, const RunFacts& facts) {
  const auto phase = [](const char* name, double took) { return Json::array({name, took}); };
  return Json::array({phase("SQL", seconds.sql), phase("read", seconds.read), phase("bin", seconds.bin),
                      phase("search", seconds.search), phase(job.search ? "refit" : "fit", seconds.refit),
                      phase("write", facts.write_seconds)});
}

Json strategy_data(const Job& job) {
  if (!job.search) return {};
  const Strategy strategy = job.search->strategy;
  return strategy == Strategy::grid ? "grid" : strategy == Strategy::random ? "random" : "halving";
}

}  // namespace

std::vector<RankPlace> gather_places(Comm& world, const RankPlace& own) {
  ByteWriter writer;
  writer.put_text(own.host);
  writer.put_text(own.device);
  std::vector<RankPlace> places;
  for (const Bytes& part : world.all_gather(writer.take())) {
    ByteReader reader(part);
    places.push_back({reader.get_text(), reader.get_text()});
  }
  return places;
}

struct ReportPage::State {
  Json data;
  bool is_running = false;
  bool shows_searches = true;
};

ReportPage::ReportPage(std::string title, const Job& job, const JobOutcome& outcome,
                       std::vector<RankPlace> places)
    : title_(std::move(title)), job_(job), outcome_(outcome), places_(std::move(places)) {}

void ReportPage::keep(size_t search, const FinalFit& fit) {
  if (final_fits_.size() < most_final_fits) final_fits_[search] = dump(final_fit_data(fit));
}

std::string ReportPage::of_running(const Progress& progress, std::optional<double> seconds_left,
                                   double refresh_seconds, const RunFacts& facts) const {
  return text_of({{{"status", "running"},
                   {"stage", progress.stage},
                   {"fraction", std::clamp(progress.fraction, 0.0, 1.0)},
                   {"fits_done", progress.fits_done},
                   {"fits", progress.fits},
                   {"seconds_left", seconds_left ? Json(*seconds_left) : Json()},
                   {"refresh_seconds", refresh_seconds}},
                  /*is_running=*/true,
                  progress.outcome != nullptr},
                 facts);
}

std::string ReportPage::of_ended(Status status, const std::string& why, const RunFacts& facts) const {
  return text_of({{{"status", name_of(status)}, {"ending", why}}}, facts);
}

std::string ReportPage::text_of(const State& state, const RunFacts& facts) const {
  Json data = {{"title", title_},
               {"version", COPPICE_VERSION},
               {"written_at", std::time(nullptr)},
               {"seconds", facts.total_seconds},
               {"model_type", name_of(job_.type)},
               {"strategy", strategy_data(job_)},
               {"candidates", job_.candidate_count()},
               {"parameters", job_.grid_names()},
               {"rank_count", facts.rank_count},
               {"threads", facts.threads},
               {"warnings", facts.warnings},
               {"ranks", ranks_data(places_, facts)},
               {"phases", phases_data(outcome_.seconds, job_, facts)}};
  data.update(state.data);
  const size_t searches = state.shows_searches ? outcome_.searches.size() : 0;
  const int64_t each =
      std::max<int64_t>(3, most_candidates / std::max<int64_t>(1, static_cast<int64_t>(searches)));
  const size_t mark = page_template.find(data_mark);
  std::string page(page_template.substr(0, mark));
  append_with_list(page, data, "searches", [&] {
    for (size_t search = 0; search < searches; ++search) {
      const Outcome& outcome = outcome_.searches[search];
      Json own = search_data(job_, outcome);
      if (state.is_running && outcome.status == Status::stopped) own["status"] = "running";
      const auto fit = final_fits_.find(search);
      own.update(fit != final_fits_.end() ? Json::parse(fit->second) : final_fit_data({}));
      append_with_list(page, own, "candidates", [&] {
        if (!outcome.search) return;
        for_each_candidate(job_, *outcome.search, each, [&](const Json& candidate) {
          append_json(page, candidate);
          page += ',';
        });
      });
      page += ',';
    }
  });
  page += page_template.substr(mark + data_mark.size());
  return page;
}

}  // namespace coppice
