// A fit that starts from saved rounds passes through the same margins to the same model.
#include <gtest/gtest.h>

#include "comm/mpi/mpi_comm.h"
#include "problem.h"

namespace coppice::fixtures {
namespace {

Bytes new_rounds(const Training& training) {
  Bytes joined;
  for (const Bytes& tree : training.fits->take_new_rounds(0))
    joined.insert(joined.end(), tree.begin(), tree.end());
  return joined;
}

using Margins = std::vector<float>;

Margins margins_of(Fits& fits, size_t fit, size_t variant = 0) {
  const std::span<const float> margins = fits.margins(fit, variant);
  return {margins.begin(), margins.end()};
}

// On one rank, whatever the test's ranks are.
Bytes saved_by(const Problem& problem, ModelType type, const std::vector<Params>& candidates, int rounds) {
  Comm alone = Comm::alone();
  Training training(alone, problem, type, candidates, {});
  training.fits->grow_to(rounds);
  return new_rounds(training);
}

void expect_resumes(const Problem& problem, ModelType type, const std::vector<Params>& candidates) {
  constexpr int saved_rounds = 3;
  constexpr int rounds = 5;
  Comm comm = world_comm();
  Bytes saved = saved_by(problem, type, candidates, saved_rounds);
  Training plain(comm, problem, type, candidates, {});
  Training resumed(comm, problem, type, candidates,
                   {.sparse = true, .threads = 2, .trees_per_thread = true, .trees = 2, .hand_over_rows = 20},
                   saved);
  EXPECT_EQ(resumed.fits->usable_rounds(0).rounds, saved_rounds);
  EXPECT_EQ(resumed.fits->usable_rounds(0).bytes, saved.size());
  for (const int round : {1, 2, rounds}) {
    plain.fits->grow_to(round);
    resumed.fits->grow_to(round);
    EXPECT_EQ(resumed.fits->rounds(0), round);
    for (size_t i = 0; i < candidates.size(); ++i) {
      const auto [fit, variant] = type == forest ? std::pair(size_t{0}, i) : std::pair(i, size_t{0});
      EXPECT_EQ(margins_of(*resumed.fits, fit, variant), margins_of(*plain.fits, fit, variant));
    }
  }
  EXPECT_EQ(plain.fits->trees_grown() - resumed.fits->trees_grown(),
            saved_rounds * (type == forest ? 1 : plain.fits->link(0).outputs()));
  const Model model = resumed.fits->take_model(0);
  const Model expected = plain.fits->take_model(0);
  EXPECT_EQ(describe(model), describe(expected));
  EXPECT_EQ(model.trees[0].gain, expected.trees[0].gain);

  const Bytes more = new_rounds(resumed);
  saved.insert(saved.end(), more.begin(), more.end());
  EXPECT_EQ(saved, new_rounds(plain));
  EXPECT_TRUE(new_rounds(resumed).empty());
}

TEST(Resume, TreesWithSeveralScales) {
  Problem problem({.rows = 200, .categorical = true}, Task::regression, true);
  problem.add_outliers();
  expect_resumes(problem, boosting, {params_of(boosting, "{n_estimators: 5, max_leaves: 15}")});
  expect_resumes(
      problem, forest,
      {params_of(forest, "{n_estimators: 5, max_depth: 4}"), params_of(forest, "{n_estimators: 2}")});
}

TEST(Resume, OnOtherRanksThreadsAndSlabs) {
  for (const Task task : {Task::binary, Task::multiclass, Task::regression}) {
    const Problem problem({.rows = 200, .categorical = true}, task, task == Task::regression);
    expect_resumes(problem, boosting,
                   {params_of(boosting, "{n_estimators: 5, max_leaves: 9, subsample: 0.8}"),
                    params_of(boosting, "{n_estimators: 4, max_depth: 2}")});
    expect_resumes(
        problem, forest,
        {params_of(forest, "{n_estimators: 5, max_depth: 4}"), params_of(forest, "{n_estimators: 2}"),
         params_of(forest, "{n_estimators: 4, min_samples_split: 20}")});
  }
  expect_resumes(Problem({.rows = 200}, Task::binary), forest,
                 {params_of(forest, "{n_estimators: 5, class_weight: balanced_subsample}")});
}

TEST(Resume, AForestServesVariantsThatItIsDeepEnoughFor) {
  Comm comm = world_comm();
  const Problem problem({.rows = 200}, Task::multiclass);
  const Params counting = params_of(forest, "{n_estimators: 2, max_depth: 5, min_samples_split: 9}");
  const Params shallow = params_of(forest, "{n_estimators: 4, max_depth: 3}");
  const auto rounds_that_serve = [&](const std::vector<Params>& saved_for, const std::string& yaml) {
    const Params wanted = params_of(forest, yaml);
    const Bytes saved = saved_by(problem, forest, saved_for, 4);
    Training resumed(comm, problem, forest, {wanted}, {}, saved);
    resumed.fits->grow_to(wanted.n_estimators);
    EXPECT_EQ(describe(resumed.fits->take_model(0)),
              describe(train(comm, problem, forest, {wanted})[0].model));
    return resumed.fits->usable_rounds(0).rounds;
  };
  EXPECT_EQ(rounds_that_serve({counting, shallow}, "{n_estimators: 5, max_depth: 2}"), 4);
  EXPECT_EQ(rounds_that_serve({counting, shallow}, "{n_estimators: 3, max_depth: 3}"), 3);
  EXPECT_EQ(rounds_that_serve({counting, shallow}, "{n_estimators: 4, max_depth: 4}"), 2);
  EXPECT_EQ(rounds_that_serve({counting}, "{n_estimators: 2, max_depth: 5}"), 0);
  EXPECT_EQ(rounds_that_serve({shallow}, "{n_estimators: 2}"), 0);
  EXPECT_EQ(rounds_that_serve({shallow}, "{n_estimators: 2, max_depth: 3, min_samples_split: 9}"), 0);
  EXPECT_EQ(rounds_that_serve({shallow}, "{n_estimators: 2, max_depth: 3, random_state: 1}"), 0);
}

TEST(Resume, DamageCostsOnlyTheRoundsFromThereOn) {
  Comm comm = Comm::alone();
  const Problem problem({.rows = 30, .features = 3}, Task::multiclass);
  const std::vector<Params> params = {params_of(boosting, "{n_estimators: 2, max_depth: 1}")};
  const Bytes sound = saved_by(problem, boosting, params, 2);
  const size_t first_round = saved_by(problem, boosting, params, 1).size();
  for (size_t at = 0; at < sound.size(); at += 5) {
    Bytes changed = sound;
    changed[at] ^= std::byte{1} << at % 8;
    for (const std::span<const std::byte> bytes :
         {std::span<const std::byte>(changed), std::span(sound).first(at)}) {
      const UsableRounds usable = Training(comm, problem, boosting, params, {}, bytes).fits->usable_rounds(0);
      EXPECT_EQ(usable.rounds, at < first_round ? 0 : 1) << at;
      EXPECT_EQ(usable.bytes, at < first_round ? 0 : first_round) << at;
    }
  }
}

TEST(End, AFitKeepsWhatItHasWhileTheOthersGoOn) {
  Comm comm = world_comm();
  const Problem problem({.rows = 100}, Task::binary);
  for (const ModelType type : {boosting, forest}) {
    const Params params = params_of(type, "{n_estimators: 4, max_depth: 2}");
    Training training(comm, problem, type, {params, params}, {});
    training.fits->grow_to(2);
    const Margins margins = margins_of(*training.fits, 0);
    training.fits->end(0);
    training.fits->grow_to(9);
    EXPECT_EQ(training.fits->rounds(0), 2);
    EXPECT_EQ(margins_of(*training.fits, 0), margins);
    EXPECT_EQ(training.fits->take_model(0).trees.size(), 2);
    EXPECT_EQ(training.fits->trees_grown(), type == boosting ? 6 : 2);
  }
}

}  // namespace
}  // namespace coppice::fixtures
