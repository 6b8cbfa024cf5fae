// The engine as a library's user calls it: tables in memory, and results as values.
#include "engine/engine.h"

#include <gmock/gmock.h>

#include <future>
#include <numeric>

#include "base/error.h"
#include "comm/mpi/mpi_comm.h"
#include "model/predictor.h"

namespace coppice {
namespace {

using Keys = std::vector<std::pair<std::string, JobValue>>;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr int all_of_them = 600;

// The label is high in every other tenth of x, and in one town.
struct Rows {
  explicit Rows(int begin = 0, int end = all_of_them) {
    for (int row = begin; row < end; ++row) {
      x.push_back(row * 37 % 100);
      town.push_back(static_cast<int8_t>(row % 4 - 1));
      y.push_back(static_cast<float>(row * 37 % 100 / 10 % 2 + (row % 4 == 1 ? 2 : 0)) + 0.5F);
    }
  }

  TableSource source(Holding holding = Holding::all_rows) const {
    MemoryTable table = MemoryTable().add("x", x).add("y", y);
    table.columns.push_back(text_column("town", stored_numbers(std::span(town)), {"Oslo", "Bern", "Graz"}));
    return in_memory({{"rows", table}}, holding);
  }

  std::vector<double> x;
  std::vector<int8_t> town;
  std::vector<float> y;
};

Job job_with(Keys keys) {
  keys.insert(keys.begin(), {{"data.train", "rows"}, {"model.params.n_estimators", 5}, {"search.cv", 3}});
  return make_job(keys);
}

const Keys grid = {
    {"search.grid.max_depth", {1, 9}}, {"search.oof_predictions", true}, {"data.test_size", 0.25}};

void expect_same(const JobResult& found, const JobResult& expected) {
  const SearchResult& one = found.searches.at(0);
  const SearchResult& other = expected.searches.at(0);
  ASSERT_EQ(one.status, Status::done) << one.failure;
  for (int64_t candidate = 0; candidate < other.cv->size(); ++candidate)
    EXPECT_EQ(one.cv->mean_score(candidate), other.cv->mean_score(candidate));
  EXPECT_EQ(one.final_fit->test_rows.global_rows, other.final_fit->test_rows.global_rows);
  EXPECT_EQ(one.final_fit->test_rows.margins, other.final_fit->test_rows.margins);
  EXPECT_EQ(one.out_of_fold->margins, other.out_of_fold->margins);
}

TEST(Engine, ReturnsTheScoresTheModelAndItsPredictions) {
  const Rows rows;
  const JobResult result = run_search(job_with(grid), rows.source());
  const SearchResult& search = result.searches.at(0);
  EXPECT_EQ(search.winner(), 1);
  EXPECT_GT(search.cv->mean_score(1), 0.9);
  const FinalFit& fit = search.final_fit.value();
  EXPECT_THAT(fit.model.schema.categories.at(0).values, ElementsAre("Bern", "Graz", "Oslo"));
  EXPECT_EQ(fit.test_rows.global_rows.size(), 150);
  EXPECT_EQ(search.out_of_fold->global_rows.size(), 450);

  const int64_t row = fit.test_rows.global_rows.at(0);
  const std::array<float, 4> codes = {NAN, 2, 0, 1};
  const std::vector<float> features = {static_cast<float>(rows.x[row]), codes.at(row % 4)};
  EXPECT_THAT(Predictor(fit.model).margins(features, 1), ElementsAre(fit.test_rows.margins[0]));
}

TEST(Engine, GivesTheSameBitsOnAnyRanksWhoeverHoldsTheRows) {
  Comm comm = world_comm();
  const Rows all;
  const Rows own(all_of_them * comm.rank() / comm.size(), all_of_them * (comm.rank() + 1) / comm.size());
  const JobResult alone = run_search(job_with(grid), all.source());
  Keys in_teams = grid;
  in_teams.emplace_back("run.ranks_per_fit", 1);
  for (const Keys& keys : {grid, in_teams}) {
    for (const TableSource& source : {all.source(), own.source(Holding::own_rows)}) {
      const JobResult together = run_search(job_with(keys), source, {.comm = &comm});
      if (comm.is_root()) expect_same(together, alone);
    }
  }
}

class StopAtFirstScore : public Observer {
 public:
  void on_progress(const Progress& progress) override {
    if (progress.fits_done > 0) stop.request();
  }

  StopToken stop;
};

TEST(Engine, AStopEndsOneSearchAndNotAnotherInTheSameProcess) {
  const Rows rows;
  Keys many = grid;
  many.insert(many.end(), {{"search.grid.gamma", {0, 1, 2, 3}}, {"run.threads", 1}});
  StopAtFirstScore observer;
  auto other = std::async(std::launch::async, [&] { return run_search(job_with(grid), rows.source()); });
  const JobResult stopped =
      run_search(job_with(many), rows.source(), {.stop = &observer.stop, .observer = &observer});
  EXPECT_EQ(stopped.stop, StopCause::request);
  EXPECT_EQ(stopped.status(), Status::stopped);
  EXPECT_TRUE(stopped.searches.at(0).cv->has_pending());
  expect_same(other.get(), run_search(job_with(grid), rows.source()));
}

TEST(Engine, AStopOnOneRankWhileRowsAreReadIsThrownOnAll) {
  Comm comm = world_comm();
  StopToken stop;
  if (comm.rank() == comm.size() - 1) stop.request();
  const Rows rows;
  EXPECT_THROW(run_search(job_with({}), rows.source(), {.comm = &comm, .stop = &stop}), Stopped);
}

TEST(Engine, WrongInputIsAnErrorThatNamesIt) {
  Rows rows;
  const auto refusal = [&](const Keys& keys) {
    return [&rows, keys] { run_search(job_with(keys), rows.source()); };
  };
  EXPECT_THAT(refusal({{"data.test", "others"}}), ThrowsMessage<InputError>(HasSubstr("'others'")));
  EXPECT_THAT(refusal({{"data.label", "price"}}), ThrowsMessage<InputError>(HasSubstr("'price'")));
  EXPECT_THAT(refusal({{"search.grid.depth", {1, 2}}}), ThrowsMessage<InputError>(HasSubstr("'depth'")));
  rows.x.pop_back();
  EXPECT_THAT(refusal({{"data.features", {"x", "town"}}}), ThrowsMessage<InputError>(HasSubstr("599")));
}

// Goes one level deeper for as long as that raises the score.
class Deepening final : public Strategy {
 public:
  Deepening(Params params, std::vector<size_t>& model_sizes)
      : params_(std::move(params)), model_sizes_(model_sizes) {}

  std::optional<Wave> ask() override {
    if (is_over_) return std::nullopt;
    Candidate next{params_};
    next.params.max_depth = ++depth_;
    return Wave{.added = std::make_shared<Candidates>(Candidates{1, [next](int64_t) { return next; }}),
                .wants_models = true};
  }

  void receive(int64_t /*candidate*/, std::vector<Model>&& fold_models) override {
    for (const Model& model : fold_models) model_sizes_.push_back(model.trees.at(0).nodes.size());
  }

  void tell(const CvResults& results) override { is_over_ = results.best() != results.size() - 1; }

 private:
  Params params_;
  std::vector<size_t>& model_sizes_;
  int depth_ = 0;
  bool is_over_ = false;
};

TEST(Engine, AStrategyChoosesCandidatesByTheirScoresAndReceivesTheirFoldModels) {
  Comm comm = world_comm();
  const Rows rows;
  for (const int team : {1, comm.size()}) {
    std::vector<size_t> sizes;
    const auto deepening = [&](const Job&, const std::shared_ptr<const Candidates>& planned) {
      return std::make_unique<Deepening>(planned->at(0).params, sizes);
    };
    const Job job = job_with({{"model.params.max_depth", 20}, {"run.ranks_per_fit", team}});
    const JobResult result = run_search(job, rows.source(), {.comm = &comm, .strategy = deepening});
    if (!comm.is_root()) continue;

    const SearchResult& search = result.searches.at(0);
    const int64_t winner = search.winner().value();
    EXPECT_GT(winner, 1);
    EXPECT_EQ(search.cv->size(), winner + 2);
    ASSERT_EQ(sizes.size(), 3 * search.cv->size());
    EXPECT_THAT(std::span(sizes).first(4), ElementsAre(3, 3, 3, 7));
    const JobResult alone = run_search(job_with({{"model.params.max_depth", winner + 1}}), rows.source());
    EXPECT_EQ(search.cv->mean_score(winner), alone.searches[0].cv->mean_score(0));
    EXPECT_EQ(search.final_fit->history.train, alone.searches[0].final_fit->history.train);
  }
}

}  // namespace
}  // namespace coppice
