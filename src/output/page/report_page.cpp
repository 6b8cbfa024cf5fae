#include "output/page/report_page.h"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "output/page/page_data.h"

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

int64_t trials_in(std::span<const SearchResult> searches) {
  return searches.empty() || !searches[0].cv ? 0 : searches[0].cv->size();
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

Json phases_data(const LoadReport& load, const TrainingReport& training, const Job& job,
                 const RunFacts& facts) {
  const auto phase = [](const char* name, double took) { return Json::array({name, took}); };
  return Json::array({phase("SQL", load.sql_seconds), phase("read", load.read_seconds),
                      phase("bin", load.bin_seconds), phase("search", training.search_seconds),
                      phase(job.search ? "refit" : "fit", training.refit_seconds),
                      phase("write", facts.write_seconds)});
}

}  // namespace

struct ReportPage::State {
  Json data;
  bool is_running = false;
  std::span<const SearchResult> searches;
  TrainingReport training;
};

ReportPage::ReportPage(std::string title, const Job& job, int64_t candidates, std::vector<RankPlace> places)
    : title_(std::move(title)), job_(job), candidates_(candidates), places_(std::move(places)) {}

void ReportPage::keep(size_t search, const FinalFit& fit, const Insights& insights) {
  if (final_fits_.size() < most_final_fits) final_fits_[search] = dump(final_fit_data(fit, insights));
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
                  progress.searches},
                 facts);
}

std::string ReportPage::of_ended(const JobResult& result, Status status, const std::string& why,
                                 const RunFacts& facts) const {
  return text_of({{{"status", name_of(status)}, {"ending", why}}, false, result.searches, result.training},
                 facts);
}

std::string ReportPage::text_of(const State& state, const RunFacts& facts) const {
  Json data = {{"title", title_},
               {"version", COPPICE_VERSION},
               {"written_at", std::time(nullptr)},
               {"seconds", facts.total_seconds},
               {"model_type", name_of(job_.type)},
               {"strategy",
                job_.search ? Json(strategy_names.at(static_cast<size_t>(job_.search->strategy))) : Json()},
               {"candidates", job_.is_auto() ? trials_in(state.searches) : candidates_},
               {"parameters", varied_names(job_)},
               {"rank_count", facts.rank_count},
               {"threads", facts.threads},
               {"warnings", facts.warnings},
               {"ranks", ranks_data(places_, facts)},
               {"phases", phases_data(load_, state.training, job_, facts)}};
  data.update(state.data);
  const size_t searches = state.searches.size();
  const int64_t each =
      std::max<int64_t>(3, most_candidates / std::max<int64_t>(1, static_cast<int64_t>(searches)));
  const size_t mark = page_template.find(data_mark);
  std::string page(page_template.substr(0, mark));
  append_with_list(page, data, "searches", [&] {
    for (size_t search = 0; search < searches; ++search) {
      const SearchResult& outcome = state.searches[search];
      Json own = search_data(job_, outcome);
      if (state.is_running && outcome.status == Status::stopped) own["status"] = "running";
      const auto fit = final_fits_.find(search);
      own.update(fit != final_fits_.end() ? Json::parse(fit->second) : final_fit_data({}, {}));
      append_with_list(page, own, "candidates", [&] {
        if (!outcome.cv) return;
        for_each_candidate(job_, *outcome.cv, each, [&](const Json& candidate) {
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
