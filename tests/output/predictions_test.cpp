#include "output/files/predictions.h"

#include <gmock/gmock.h>

#include "../model/sample_models.h"
#include "base/error.h"
#include "comm/mpi/mpi_comm.h"
#include "files.h"
#include "io/write/csv.h"
#include "predict/model_set.h"
#include "predict/predict_table.h"
#include "predict/prediction_columns.h"
#include "predict/row_order.h"

namespace coppice {
namespace {

using Names = std::vector<std::string>;

template <class Float>
std::string number_cell(Float value) {
  std::string cell;
  append_number(cell, value);
  return cell;
}

TEST(Csv, TextThatASpreadsheetWouldRunGetsAnApostrophe) {
  for (const std::string text : {"=SUM(A1)", "@yes", "+cmd", "-2+3", "\tx", "=", "-inf", "--1", "-."}) {
    EXPECT_EQ(text_cell(text), "'" + text);
  }
  for (const std::string text : {"-1", "+2.5e-3", "-.5", "-1e999", "-", "+", "", "a=b", "größe"}) {
    EXPECT_EQ(text_cell(text), text);
  }
}

TEST(Csv, SeparatorsAndQuotesAreQuoted) {
  EXPECT_EQ(text_cell("a,b"), "\"a,b\"");
  EXPECT_EQ(text_cell("5\"\n"), "\"5\"\"\n\"");
  EXPECT_EQ(text_cell("NA"), "\"NA\"");
  EXPECT_EQ(text_cell("=A1,B1"), "\"'=A1,B1\"");
}

TEST(Csv, NumbersAreAsPandasWritesThem) {
  const std::vector<std::pair<double, std::string>> cases = {
      {1, "1.0"},       {-20, "-20.0"},      {0.1 + 0.2, "0.30000000000000004"},
      {1e-4, "0.0001"}, {1e-5, "1e-05"},     {1e16, "1e+16"},
      {missing, ""},    {-infinity, "-inf"}, {-2.2250738585072014e-308, "-2.2250738585072014e-308"}};
  for (const auto& [value, text] : cases) EXPECT_EQ(number_cell(value), text);
  EXPECT_EQ(number_cell(0.1F), "0.1");
}

TEST(RowOrder, InterleavedRunsComeOutInOrder) {
  Comm comm = world_comm();
  for (const int64_t run : {1, 7, 400, 5000}) {  // the last leaves all but one rank without rows
    for (const int64_t piece_rows : {1, 50, 10'000}) {
      std::vector<int64_t> mine;
      std::string expected;
      for (int64_t row = 0; row < 1000; row += 1 + row % 3) {
        if ((row / run + 1) % comm.size() == comm.rank()) mine.push_back(row);
        if (comm.is_root()) expected += std::to_string(row) + "\n";
      }
      std::string written;
      write_in_row_order(
          comm, 2, mine, piece_rows,
          [&](int64_t begin, int64_t end) {
            return RowBatch(TableFormat::csv, {{.kind = CellKind::int64,
                                                .integers = {mine.begin() + begin, mine.begin() + end}}});
          },
          [&](const RowBatch& batch) { written += batch.lines(); });
      EXPECT_EQ(written, expected) << run << " " << piece_rows;
    }
  }
}

TEST(TestPredictions, HoldsRowLabelPredictionAndProbabilities) {
  Comm comm = world_comm();
  Model model = small_forest();  // of two trees
  model.schema.task = Task::binary;
  model.schema.classes = {"@yes", "a,b"};
  model.schema.positive_class = 0;
  model.threshold = 0.25;
  PredictedRows rows{.links = {model.link()}};
  for (int i = 0; i < 3; ++i) {
    if ((i + 1) % comm.size() != comm.rank()) continue;
    rows.global_rows.push_back(10 * int64_t{i});
    rows.labels.push_back(static_cast<float>(i % 2));
    rows.margins.push_back(0.5F * static_cast<float>(i));
  }
  const ScratchFolder scratch;
  write_predictions(comm, 2, scratch.path() / "p.csv", TableFormat::csv, model.schema, {}, rows, false);
  EXPECT_EQ(contents_of(scratch.path() / "p.csv"), comm.is_root()
                                                       ? R"(row,label,prediction,proba_@yes,"proba_a,b"
0,'@yes,"a,b",0.0,1.0
10,"a,b","a,b",0.25,0.75
20,'@yes,'@yes,0.5,0.5
)"
                                                       : "");
}

TEST(OutOfFoldPredictions, EachFoldHasItsOwnLinkAndARowMayComeTwice) {
  Comm comm = world_comm();
  const Link of_two_trees{.type = ModelType::forest, .trees = 2, .centre = 10};
  const Cells kept{.kind = CellKind::int64, .integers = {0, 8}, .absent = {1, 0}};
  PredictedRows rows{.links = {Link(), of_two_trees}};
  if (comm.rank() == comm.size() - 1) {
    rows.global_rows = {4, 4, 7};
    rows.labels = {0.1F, 0.1F, 2};
    rows.margins = {1, 1, 3};
    rows.folds = {0, 1, 0};
    rows.kept = {&kept, 1};
    rows.local_rows = {1, 1, 0};
  }
  const ScratchFolder scratch;
  write_predictions(comm, 2, scratch.path() / "p.csv", TableFormat::csv, Schema(), Names{"=id"}, rows, true);
  EXPECT_EQ(
      contents_of(scratch.path() / "p.csv"),
      comm.is_root() ? "row,fold,label,prediction,'=id\n4,0,0.1,1.0,8\n4,1,0.1,10.5,8\n7,0,2.0,3.0,\n" : "");
}

TEST(Predictions, NoTwoColumnsShareAName) {
  const Schema schema = small_forest().schema;
  EXPECT_NO_THROW(check_predictions(TableFormat::csv, schema, Names{"fold", "id"}, false));
  for (const Names& kept : {Names{"id", "id"}, Names{"row"}, Names{"fold"}, Names{"proba_2"}}) {
    EXPECT_THROW(check_predictions(TableFormat::csv, schema, kept, true), InputError);
  }
}

TEST(Predictions, ClassesAreNumbersOnlyIfThatKeepsTheirSpelling) {
  const std::vector<std::pair<Names, CellKind>> cases = {{{"false", "true"}, CellKind::boolean},
                                                         {{"-1", "1"}, CellKind::int64},
                                                         {{"0", "18446744073709551615"}, CellKind::uint64},
                                                         {{"0.5", "2"}, CellKind::float64},
                                                         {{"01", "2"}, CellKind::text},
                                                         {{"1", "true"}, CellKind::text},
                                                         {{"1", "nan"}, CellKind::text}};
  for (const auto& [classes, kind] : cases) {
    const Cells cells =
        PredictionColumns(classes, TableFormat::parquet).label_cells(std::vector<float>{1, 0, missing});
    EXPECT_EQ(cells.kind, kind) << classes[1];
    EXPECT_EQ((Names{cells.spell(0), cells.spell(1), cells.spell(2)}), (Names{classes[1], classes[0], ""}));
  }
}

// Row r has the features (r % 2, 0) and the id r.
class CountingSource : public RowSource {
 public:
  CountingSource(int64_t rows, int64_t bad_row) : rows_(rows), bad_row_(bad_row) {}

  SourceShape shape() const override { return {rows_}; }
  CellKind kind(size_t /*column*/) const override { return CellKind::int64; }

  void read_features(RowRange rows, ReadBuffers& /*buffers*/, const TileSink& sink) const override {
    if (rows.begin <= bad_row_ && bad_row_ < rows.end) throw InputError("a bad row");
    std::vector<float> values;
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      values.insert(values.end(), {static_cast<float>(row % 2), 0});
    }
    sink({rows, values.data()});
  }

  Cells read_cells(size_t /*column*/, RowRange rows, ReadBuffers& /*buffers*/) const override {
    Cells cells{.kind = CellKind::int64};
    for (int64_t row = rows.begin; row < rows.end; ++row) cells.integers.push_back(row);
    return cells;
  }

 private:
  int64_t rows_;
  int64_t bad_row_;
};

struct Files {
  int count = 1;
  int64_t rows = 1;  // each file is one piece
  bool are_local = false;
  int64_t bad_row = -1;
};

// Slices are as small as can be, and a rank that holds one result may not run further ahead.
std::string predicted(Files files) {
  Comm comm = world_comm();
  std::vector<TableFile> all(files.count, {.name = "file", .shape = {files.rows}, .piece_starts = {0}});
  for (int i = 0; i < files.count; ++i) {
    const int holder = (i / 2 + 1) % comm.size();
    if (files.are_local) all[i].holders = {holder};
    if (files.are_local && holder != comm.rank()) continue;
    all[i].open = [=] { return std::make_unique<CountingSource>(files.rows, files.bad_row); };
  }
  const Table table(all, {"a", "b"}, {CellKind::int64}, {.ranks = comm.size()});
  std::string written;
  predict_table(comm, ModelSet(std::vector{small_forest()}, {}), table,
                {.threads = 2, .kept_columns = 1, .slice_bytes = 1, .waiting_bytes = 1},
                {[&](const RowBatch& batch) { written += batch.lines(); }, [](int64_t) {}});
  return written;
}

TEST(PredictTable, KeepsTheOrderOfTheInput) {
  for (const Files files : {Files{0}, {1}, {1, 1000}, {17, 5}, {7, 300}, {7, 300, true}}) {
    std::string expected;
    for (int row = 0; row < files.count * files.rows; ++row) {
      expected += std::to_string(row % files.rows) +
                  (row % files.rows % 2 == 0 ? ",1,0.625,0.125,0.25\n" : ",3,0.125,0.375,0.5\n");
    }
    EXPECT_EQ(predicted(files), world_comm().is_root() ? expected : "");
  }
}

TEST(PredictTable, ARowThatOneRankCannotReadStopsAll) {
  EXPECT_THROW(predicted({.rows = 1000, .bad_row = 999}), InputError);
}

}  // namespace
}  // namespace coppice
