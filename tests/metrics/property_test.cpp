#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cmath>

#include "comm/mpi/mpi_comm.h"
#include "kernels/api/random.h"
#include "metrics/ranked_rows.h"
#include "reference.h"

namespace coppice {
namespace {

enum class Ties : uint8_t { none, many, one_value_mostly };

class Draws {
 public:
  explicit Draws(uint64_t seed) : key_(mix64(seed)) {}
  uint64_t bits() { return derive_key(key_, next_++); }
  int below(int limit) { return static_cast<int>(bits() % limit); }
  float unit() { return static_cast<float>(bits() >> 40U) * 0x1p-24F; }

 private:
  uint64_t key_;
  uint64_t next_ = 0;
};

float random_margin(Draws& draws, ModelType type, Ties ties, bool favoured) {
  float share = (draws.unit() + (favoured ? 0.5F : 0)) / 1.5F;
  if (ties == Ties::many) share = std::ceil(share * 6) / 6;
  if (ties == Ties::one_value_mostly && draws.below(10) > 0) share = 0.4F;
  return type == ModelType::forest ? share * 3 : share * 12 - 5.9F;
}

// The seed runs through the tasks, model types, kinds of ties and weights.
Table random_table(int seed, size_t rows) {
  Draws draws(seed);
  const auto task = static_cast<Task>(seed % 3);
  const auto ties = static_cast<Ties>(seed / 3 % 3);
  const bool weighted = seed / 9 % 2 == 1;
  const bool any_target = task == Task::regression && seed / 36 % 2 == 1;
  const int classes = task == Task::multiclass ? 2 + draws.below(10) : 2;
  Table table{{.type = static_cast<ModelType>(seed / 18 % 2),
               .task = task,
               .classes = task == Task::regression ? 0 : classes,
               .positive_class = draws.below(2),
               .threshold = 0.3,
               .trees = 3}};
  // Amounts, for the losses that are defined on positive numbers alone.
  const bool is_positive = any_target && table.link.type == ModelType::boosting && ties == Ties::none;
  if (is_positive) table.link.objective = id_of<Gamma>;
  table.margins.resize(rows * table.link.outputs(), std::nanf(""));
  for (size_t row = 0; row < rows; ++row) {
    const bool selected = draws.below(4) > 0;
    const int label = draws.below(classes);
    const float target =
        any_target ? draws.unit() * 9 + (is_positive ? 0.25F : -2) : static_cast<float>(label);
    table.selected.push_back(selected ? 1 : 0);
    table.labels.push_back(selected ? target : std::nanf(""));
    if (weighted) table.weights.push_back(draws.below(5) == 0 ? 0 : std::ldexp(draws.unit(), draws.below(8)));
    for (int k = 0; selected && k < table.link.outputs(); ++k) {
      const bool favoured = label == (task == Task::multiclass ? k : table.link.positive_class);
      table.margins[k * rows + row] = random_margin(draws, table.link.type, ties, favoured);
    }
  }
  return table;
}

constexpr int table_kinds = 72;

template <class Measure>
std::vector<Measure> measures_for(const Table& table, const auto& names,
                                  std::optional<Measure> (*find)(std::string_view)) {
  const bool can_rank =
      std::ranges::none_of(table.labels, [](float label) { return label - std::floor(label) > 0; });
  std::vector<Measure> measures;
  for (const std::string_view listed : names) {
    std::string name(listed);
    if (name.ends_with("@K")) name.back() = '7';
    if (name.ends_with("@P")) name.replace(name.size() - 1, 1, "1.4");
    const Measure measure = find(name).value();
    const bool needs_amounts = name.ends_with("deviance") || name.find("nloglik") != std::string::npos;
    if (tasks_of(measure).has(table.link.task) && (can_rank || !is_curve_area(measure)) &&
        (!needs_amounts || table.link.objective == id_of<Gamma>))
      measures.push_back(measure);
  }
  return measures;
}

std::vector<Scorer> scorers_for(const Table& table) {
  return measures_for(table, scorer_names(), find_scorer);
}

std::vector<EvalMetric> metrics_for(const Table& table) {
  if (table.link.type == ModelType::forest) return {};
  return measures_for(table, eval_metric_names(), find_eval_metric);
}

// Every score, then every metric.
std::vector<double> measure_all(Comm& comm, int threads, const Table& table) {
  const Table share = table.share(comm);
  std::vector<double> all = score(comm, threads, share.view(), scorers_for(table));
  for (const double value : evaluate(comm, threads, share.view(), metrics_for(table))) all.push_back(value);
  return all;
}

void expect_close(double value, double expected, double tolerance, std::string_view name) {
  if (value == expected) return;  // infinity too
  EXPECT_NEAR(value, expected, tolerance * std::max(1.0, std::abs(expected))) << name;
}

TEST(Score, EqualsTheDefinitions) {
  Comm comm = world_comm();
  for (int seed = 0; seed < table_kinds; ++seed) {
    SCOPED_TRACE(seed);
    const Table table = random_table(seed, 200);
    const std::vector<double> values = measure_all(comm, 1, table);
    if (seed % comm.size() != comm.rank()) continue;  // the ranks share the slow part
    auto value = values.begin();
    for (const Scorer scorer : scorers_for(table)) {
      expect_close(*value++, reference_score(table, scorer), 1e-12, name_of(scorer));
    }
    for (const EvalMetric metric : metrics_for(table)) {
      expect_close(*value++, reference_metric(table, metric), 1e-6, name_of(metric));
    }
  }
}

TEST(Score, HasTheSameBitsOnAnyRanksAndThreads) {
  Comm world = world_comm();
  Comm alone = Comm::alone();
  for (int seed = 0; seed < table_kinds; ++seed) {
    const Table table = random_table(seed, seed % 7 == 0 ? 40000 : 3000);
    EXPECT_EQ(measure_all(world, 2, table), measure_all(alone, 1, table)) << seed;
  }
}

TEST(Score, HasTheSameBitsOnEveryInstructionSet) {
  Comm alone = Comm::alone();
  for (int seed = 0; seed < table_kinds; seed += 2) {
    const Table table = random_table(seed, 1500);
    const std::vector<double> expected = measure_all(alone, 1, table);
    for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
      hwy::SetSupportedTargetsForTest(target);
      EXPECT_EQ(measure_all(alone, 1, table), expected) << seed << " on " << hwy::TargetName(target);
    }
    hwy::SetSupportedTargetsForTest(0);
  }
}

TEST(Score, IsTheSameAloneAsInAList) {
  Comm alone = Comm::alone();
  for (int seed = 9; seed < 12; ++seed) {
    const Table table = random_table(seed, 500);
    const std::vector<double> together = measure_all(alone, 1, table);
    auto value = together.begin();
    for (const Scorer scorer : scorers_for(table))
      EXPECT_EQ(score(alone, 1, table.view(), {&scorer, 1})[0], *value++);
    for (const EvalMetric metric : metrics_for(table)) {
      EXPECT_EQ(evaluate(alone, 1, table.view(), {&metric, 1})[0], *value++);
    }
  }
}

TEST(RankedRows, SortByDescendingScore) {
  Draws draws(1);
  for (const unsigned random_bits : {0U, 1U, 12U, 40U, 62U}) {
    for (const size_t size : {0, 1, 17, 300, 20000}) {
      std::vector<double> scores(size);
      std::vector<RankedRow> rows;
      for (double& value : scores) {
        value = bits_as<double>(draws.bits() >> 1U >> (63 - random_bits)) * (draws.below(4) == 0 ? -1 : 1);
        rows.emplace_back(value, false, 1.0F);
      }
      sort_by_key(2, rows);
      std::ranges::sort(scores, std::greater());
      const auto key_of = [](double value) { return RankedRow(value, false, 1).key(); };
      EXPECT_TRUE(std::ranges::equal(rows, scores, {}, &RankedRow::key, key_of))
          << random_bits << " " << size;
    }
  }
}

TEST(RankedRows, NoRankReceivesMuchMoreThanItsShareEvenIfMostRowsAreTied) {
  Comm comm = world_comm();
  constexpr size_t rows_per_rank = 20000;
  for (const int tied_tenths : {0, 9}) {
    Draws draws(comm.rank());
    std::vector<RankedRow> rows(rows_per_rank);
    for (RankedRow& row : rows) row = {draws.below(10) < tied_tenths ? 0.5 : draws.unit(), true, 1};
    const Segments segments(comm, rows);
    EXPECT_LT(segments.exchange(comm, rows).size(), rows_per_rank * 5 / 4);
  }
}

}  // namespace
}  // namespace coppice
