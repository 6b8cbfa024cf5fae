#include "report/predictions.h"

#include <gmock/gmock.h>

#include "../model/sample_models.h"
#include "base/error.h"
#include "files.h"
#include "report/csv.h"
#include "report/predict_table.h"
#include "report/row_order.h"

namespace coppice {
namespace {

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
  Comm comm = Comm::world();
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
          [&](int64_t i, std::string& text) { text += std::to_string(mine[i]) + "\n"; },
          [&](std::string_view text) { written += text; });
      EXPECT_EQ(written, expected) << run << " " << piece_rows;
    }
  }
}

TEST(TestPredictions, HoldsRowLabelPredictionAndProbabilities) {
  Comm comm = Comm::world();
  Model model = small_forest();  // of two trees
  model.schema.task = Task::binary;
  model.schema.classes = {"@yes", "a,b"};
  model.schema.positive_class = 0;
  model.threshold = 0.25;
  TestRows rows;
  for (int i = 0; i < 3; ++i) {
    if ((i + 1) % comm.size() != comm.rank()) continue;
    rows.global_rows.push_back(10 * int64_t{i});
    rows.labels.push_back(static_cast<float>(i % 2));
    rows.margins.push_back(0.5F * static_cast<float>(i));
  }
  const ScratchFolder scratch;
  write_test_predictions(comm, 2, scratch.path() / "p.csv", model, rows);
  EXPECT_EQ(contents_of(scratch.path() / "p.csv"), comm.is_root()
                                                       ? R"(row,label,prediction,proba_@yes,"proba_a,b"
0,'@yes,"a,b",0.0,1.0
10,"a,b","a,b",0.25,0.75
20,'@yes,'@yes,0.5,0.5
)"
                                                       : "");
}

// Row r has the features (r % 2, 0) and the id r.
class CountingSource : public RowSource {
 public:
  CountingSource(SourceShape shape, int64_t bad_row) : shape_(shape), bad_row_(bad_row) {}

  SourceShape shape() const override { return shape_; }
  CellKind kind(size_t /*column*/) const override { return CellKind::int64; }

  void read_features(RowRange rows, ReadBuffers& /*buffers*/, const TileSink& sink) const override {
    if (rows.begin <= bad_row_ && bad_row_ < rows.end) throw InputError("a bad row");
    std::vector<float> values;
    for (int64_t row = rows.begin; row < rows.end; ++row)
      values.insert(values.end(), {static_cast<float>(row % 2), 0});
    sink({rows, values.data()});
  }

  Cells read_cells(size_t /*column*/, RowRange rows, ReadBuffers& /*buffers*/) const override {
    Cells cells{.kind = CellKind::int64};
    for (int64_t row = rows.begin; row < rows.end; ++row) cells.integers.push_back(row);
    return cells;
  }

 private:
  SourceShape shape_;
  int64_t bad_row_;
};

// Each file is at least one block.
std::string predicted(int files, int64_t rows, int64_t bad_row = -1) {
  const SourceShape shape{rows, 3, 3};
  const TableFile file{"file", shape, [=] { return std::make_unique<CountingSource>(shape, bad_row); }};
  const Table table(std::vector(files, file), {"a", "b"}, {CellKind::int64});
  Comm comm = Comm::world();
  std::string written;
  predict_table(comm, 2, small_forest(), table, std::vector<std::string>{"=id"},
                {[&](std::string_view text) { written += text; }, [](int64_t) {}});
  return written;
}

TEST(PredictTable, KeepsTheOrderOfTheInput) {
  for (const auto& [files, rows] : {std::pair{0, 1}, {1, 1}, {1, 100}, {17, 5}}) {
    std::string expected = "'=id,prediction,proba_1,proba_2,proba_3\n";
    for (int row = 0; row < files * rows; ++row) {
      expected += std::to_string(row % rows) +
                  (row % rows % 2 == 0 ? ",1,0.625,0.125,0.25\n" : ",3,0.125,0.375,0.5\n");
    }
    EXPECT_EQ(predicted(files, rows), Comm::world().is_root() ? expected : "");
  }
}

TEST(PredictTable, ARowThatOneRankCannotReadStopsAll) { EXPECT_THROW(predicted(1, 100, 99), InputError); }

TEST(PredictTable, NoTwoColumnsShareAName) {
  using Names = std::vector<std::string>;
  EXPECT_NO_THROW(check_kept_columns(small_forest(), Names{"a", "id"}));
  for (const Names& kept : {Names{"id", "id"}, Names{"prediction"}, Names{"proba_2"}}) {
    EXPECT_THROW(check_kept_columns(small_forest(), kept), InputError);
  }
}

}  // namespace
}  // namespace coppice
