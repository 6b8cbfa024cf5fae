// The classes Job and Run: one call of the engine, which another thread may watch.
#include <mutex>

#include "bindings.h"
#include "device/choose_device.h"
#include "fitted_model.h"
#include "output/recorder/job_recorder.h"

namespace coppice {
namespace {

using FoldModels = std::vector<std::shared_ptr<FittedModel>>;
using ModelReceiver = std::function<void(int64_t candidate, FoldModels models)>;
using ByFold = std::vector<double>;

// Tries every candidate, and hands its fold models over.
class HandOver final : public Strategy {
 public:
  HandOver(std::shared_ptr<const Candidates> all, const ModelReceiver& receiver)
      : wave_(Wave{.added = std::move(all), .wants_models = true}), receiver_(receiver) {}

  std::optional<Wave> ask() override { return std::exchange(wave_, std::nullopt); }

  void receive(int64_t candidate, std::vector<Model>&& fold_models) override {
    FoldModels models;
    for (Model& model : fold_models) models.push_back(std::make_shared<FittedModel>(std::move(model)));
    receiver_(candidate, std::move(models));
  }

 private:
  std::optional<Wave> wave_;
  const ModelReceiver& receiver_;
};

struct CandidateScores {
  std::vector<ByFold> test;  // by scorer
  std::vector<ByFold> train;
  ByFold fit_seconds;
  ByFold score_seconds;
  std::string failure;
  std::map<std::string, std::string> params;  // as JSON
};

struct RunResult {
  std::vector<CandidateScores> candidates;
  std::optional<int64_t> winner;
  std::string scoring;
  std::optional<double> best_score;
  std::vector<std::tuple<int64_t, double>> ensemble;  // candidates and their weights
  std::shared_ptr<FittedModel> model;
  History history;
  std::optional<int> best_iteration;
  std::optional<double> oob_score;
  double refit_seconds = 0;
  std::string failure;
  std::string report;
  std::vector<std::string> warnings;
};

std::vector<CandidateScores> scores_in(const CvResults& results, bool with_train) {
  const auto copied = [](std::span<const double> values) { return ByFold(values.begin(), values.end()); };
  std::vector<CandidateScores> all;
  for (int64_t index = 0; index < results.size(); ++index) {
    all.push_back({.fit_seconds = copied(results.fit_seconds(index)),
                   .score_seconds = copied(results.score_seconds(index)),
                   .failure = results.failure(index)});
    for (const GridValue& value : results.candidate(index).grid_values)
      all.back().params[value.name] = value.json;
    for (size_t scorer = 0; scorer < results.scorers().size(); ++scorer) {
      all.back().test.push_back(copied(results.test_scores(index, scorer)));
      if (with_train) all.back().train.push_back(copied(results.train_scores(index, scorer)));
    }
  }
  return all;
}

class Run {
 public:
  using Snapshot = std::tuple<std::string, double, std::optional<double>>;  // stage, fraction and best score

  // With a title there is a report, and with `output` there are the files too.
  RunResult run(const Job& job, const std::map<std::string, MemoryTable>& tables,
                const std::optional<std::string>& title, const std::optional<std::filesystem::path>& output,
                const ModelReceiver& receiver, const StopToken& stop) {
    const Stopwatch since_start;
    Comm alone = Comm::alone();
    Log log;
    const Placement placement = find_placement(alone, job.run.threads, log);
    const std::unique_ptr<Device> device = choose_device(alone, placement, job.run, log);
    std::optional<OutputFolder> folder;
    if (output) folder.emplace(*output, OutputFolder::Start::resume);
    Recorder recorder({alone, job, placement, *device, log, since_start, folder ? &*folder : nullptr}, title,
                      *this);
    const StrategyMaker hand_over = [&](const Job&, std::shared_ptr<const Candidates> all) {
      return std::make_unique<HandOver>(std::move(all), receiver);
    };

    JobResult found = recorder.run(in_memory(tables), stop, receiver ? hand_over : make_strategy);

    RunFacts facts = recorder.gather_facts(found);
    RunResult result{.refit_seconds = found.training.refit_seconds,
                     .failure = first_failure(found),
                     .warnings = log.warnings()};
    if (found.stop != StopCause::none) result.failure = stop_text(found.stop) + " came";
    recorder.publish(found, facts, result.failure);
    if (title) result.report = recorder.page(found, facts, result.failure);
    SearchResult& search = found.searches.at(0);
    if (search.cv) result.candidates = scores_in(*search.cv, job.search->return_train_score);
    result.winner = search.winner();
    if (search.cv) result.scoring = name_of(search.cv->scorers()[0]);
    if (result.winner) result.best_score = search.best_score();
    for (const EnsembleMember& member : search.ensemble.value_or(EnsembleResult()).members)
      result.ensemble.emplace_back(member.candidate, member.weight);
    if (!search.final_fit) return result;
    result.model = std::make_shared<FittedModel>(std::move(search.final_fit->model));
    result.history = std::move(search.final_fit->history);
    result.best_iteration = search.final_fit->scores.best_iteration;
    result.oob_score = search.final_fit->scores.oob_score;
    return result;
  }

  Snapshot progress() const {
    const std::scoped_lock lock(mutex_);
    return progress_;
  }

 private:
  class Recorder final : public JobRecorder {
   public:
    Recorder(const Setting& setting, const std::optional<std::string>& title, Run& run)
        : JobRecorder(setting, title.value_or("")), has_report_(title.has_value()), run_(run) {}

   private:
    void on_progress(const Progress& progress) override {
      JobRecorder::on_progress(progress);
      const std::scoped_lock lock(run_.mutex_);
      run_.progress_ = {progress.stage, progress.fraction, progress.best_score};
    }

    void on_fitted_rows(const FittedRows& rows) override {
      if (has_report_) JobRecorder::on_fitted_rows(rows);
    }

    bool take_final_fit(Comm& team, size_t search, const FinalFit& fit) override {
      if (has_report_) JobRecorder::take_final_fit(team, search, fit);
      return false;
    }

    bool has_report_;
    Run& run_;
  };

  mutable std::mutex mutex_;
  Snapshot progress_;
};

}  // namespace

void bind_search(nb::module_& module) {
  using namespace nb::literals;
  const auto make_job = [](const std::string& text, const FittedModel* start) {
    Log unheard;
    Job job = parse_job(text, "job", {}, unheard);
    if (start != nullptr) job.start = std::make_shared<const Model>(start->model());
    return job;
  };
  nb::class_<Job>(module, "Job").def(nb::new_(make_job), "text"_a, "start"_a.none());
  nb::class_<CandidateScores>(module, "CandidateScores")
      .def_ro("test", &CandidateScores::test)
      .def_ro("train", &CandidateScores::train)
      .def_ro("fit_seconds", &CandidateScores::fit_seconds)
      .def_ro("score_seconds", &CandidateScores::score_seconds)
      .def_ro("params", &CandidateScores::params)
      .def_ro("failure", &CandidateScores::failure);
  nb::class_<History>(module, "History")
      .def_ro("metrics", &History::metrics)
      .def_ro("train", &History::train)
      .def_ro("validation", &History::validation);
  nb::class_<RunResult>(module, "Result")
      .def_ro("candidates", &RunResult::candidates)
      .def_ro("winner", &RunResult::winner)
      .def_ro("scoring", &RunResult::scoring)
      .def_ro("best_score", &RunResult::best_score)
      .def_ro("ensemble", &RunResult::ensemble)
      .def_ro("model", &RunResult::model)
      .def_ro("history", &RunResult::history)
      .def_ro("best_iteration", &RunResult::best_iteration)
      .def_ro("oob_score", &RunResult::oob_score)
      .def_ro("refit_seconds", &RunResult::refit_seconds)
      .def_ro("failure", &RunResult::failure)
      .def_ro("report", &RunResult::report)
      .def_ro("warnings", &RunResult::warnings);
  nb::class_<Run>(module, "Run")
      .def(nb::init<>())
      .def("run", &Run::run, "job"_a, "tables"_a, "title"_a.none(), "output"_a.none(), "receiver"_a.none(),
           "stop"_a, WithoutGil())
      .def("progress", &Run::progress);
}

}  // namespace coppice
