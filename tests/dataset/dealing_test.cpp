// Whoever reads a row, and in whatever form, its holders get the same codes and columns.
#include <algorithm>
#include <cmath>

#include "comm/mpi/mpi_comm.h"
#include "dataset/bin_tables.h"
#include "dataset/routes.h"
#include "fixture.h"
#include "kernels/api/random.h"

namespace coppice {
namespace {

constexpr int made_width = 12;
constexpr int category_feature = 3;

// Mostly zeros, but for features 0 and 7.
float value_at(int64_t row, int feature) {
  const uint64_t bits = derive_key(row, feature);
  if (feature == 0 || feature == 7) return bits % 5 == 0 ? 0 : 2.5F;
  if (bits % 4 != 0) return 0;
  if (feature == category_feature) return static_cast<float>(bits % 3 * 2);
  return bits % 40 == 0 ? nan32 : static_cast<float>(bits % 1001) - 500;
}

struct Keeping {
  int64_t rows = 1500;
  bool sparse = false;
  int holders = 0;  // 0: all ranks have every file; 1: the last has all; 2: they are spread unevenly
  int64_t changed_row = -1;
};

// Its exact columns are the label, the weight and a kept text.
class MadeSource final : public RowSource {
 public:
  MadeSource(RowRange rows, Keeping keeping) : rows_(rows), keeping_(keeping) {}

  SourceShape shape() const override { return {rows_.size(), 1, 64}; }
  CellKind kind(size_t column) const override { return column == 2 ? CellKind::text : CellKind::int64; }

  void read_features(RowRange rows, ReadBuffers& /*buffers*/, const TileSink& sink) const override {
    std::vector<float> values(keeping_.sparse ? 1 : 0);  // a tile's entries need not start at 0
    std::vector<int32_t> features(values.size());
    std::vector<int64_t> starts = {std::ssize(values)};
    for (int64_t row = rows_.begin + rows.begin; row < rows_.begin + rows.end; ++row) {
      for (int feature = 0; feature < made_width; ++feature) {
        const float value = row == keeping_.changed_row && feature == 5 ? 0.125F : value_at(row, feature);
        if (keeping_.sparse && value == 0 && row % 9 != 0) continue;
        values.push_back(value);
        features.push_back(feature);
      }
      starts.push_back(std::ssize(values));
    }
    sink(keeping_.sparse ? Tile{rows, values.data(), starts.data(), features.data()}
                         : Tile{rows, values.data()});
  }

  Cells read_cells(size_t column, RowRange rows, ReadBuffers& /*buffers*/) const override {
    Cells cells{.kind = kind(column)};
    for (int64_t row = rows_.begin + rows.begin; row < rows_.begin + rows.end; ++row) {
      if (column == 2) {
        cells.texts.push_back(std::to_string(row));
      } else {
        cells.integers.push_back(column == 0 ? row % 2 : row);
        cells.absent.push_back(row % 10 == 3 ? 1 : 0);
      }
    }
    return cells;
  }

 private:
  RowRange rows_;
  Keeping keeping_;
};

Dataset load(Comm& comm, Keeping keeping, const BinOptions& options, int threads = 1) {
  std::vector<TableFile> files;
  for (int part = 0; part < 6; ++part) {
    const RowRange rows{keeping.rows * part / 6, keeping.rows * (part + 1) / 6};
    TableFile file{"part" + std::to_string(part), MadeSource(rows, keeping).shape()};
    if (part % 2 == 0) file.piece_starts = {0, rows.size() / 3};
    const int holder = keeping.holders == 1 ? comm.size() - 1 : part * part % 3 % comm.size();
    if (keeping.holders > 0) file.holders = {holder};
    if (keeping.holders == 0 || holder == comm.rank()) {
      file.open = [=] { return std::make_unique<MadeSource>(rows, keeping); };
    }
    files.push_back(file);
  }
  const DataSpec data{.label = "y", .weight = "w"};
  JobTables tables;
  tables.push_back(
      {InputRole::train,
       Table(files, std::vector<std::string>(made_width), {CellKind::int64, CellKind::int64, CellKind::text},
             {comm.size(), {{.feature = category_feature, .code_count = 6}}}),
       {.names = {"y", "w", "id"}, .labels = {0}, .kept = {2}, .by_role = {1}}});
  Log log;
  return bin_tables({comm, data, log, threads}, tables, {.options = options});
}

void expect_rows_of(const Dataset& whole, const Dataset& share) {
  int64_t end = 0;
  int wrong = 0;
  for (const RowRun& run : share.slab.runs) {
    EXPECT_LE(end, run.global_begin);
    end = run.global_begin + run.rows;
    for (int32_t offset = 0; offset < run.rows; ++offset) {
      const int32_t local = run.local_begin + offset;
      const auto row = static_cast<int32_t>(run.global_begin + offset);
      for (int feature = 0; feature < made_width; ++feature) {
        wrong += share.slab.view().code(local, feature) != whole.slab.view().code(row, feature) ? 1 : 0;
      }
      const bool labelled = row % 10 != 3;
      wrong +=
          (labelled ? share.labels[local] == static_cast<float>(row % 2) : std::isnan(share.labels[local])) &&
                  share.weights[local] == static_cast<float>(labelled ? row : 0) &&
                  share.kept[0].texts[local] == std::to_string(row)
              ? 0
              : 1;
    }
  }
  EXPECT_EQ(wrong, 0);
}

TEST(Dealing, PlacesFormsThreadsAndTeamsChangeNothing) {
  Comm comm = world_comm();
  Comm alone = Comm::alone();
  const Keeping plain;
  const Dataset whole = load(alone, plain, {.form = SlabForm::dense});
  for (int trial = 0; trial < 24; ++trial) {
    SCOPED_TRACE(trial);
    const int seats = trial < 12 ? comm.size() : (comm.size() % 2 == 0 ? comm.size() / 2 : 1);
    const SlabForm form = trial / 6 % 2 == 0 ? SlabForm::dense : SlabForm::sparse;
    const Dataset share =
        load(comm, {.sparse = trial % 2 == 1, .holders = trial % 3}, {256, form, seats}, 1 + trial % 4);
    EXPECT_EQ(share.upper_edges, whole.upper_edges);
    EXPECT_EQ(share.content_digest, whole.content_digest);
    EXPECT_EQ(share.unlabelled_rows, plain.rows / 10);
    EXPECT_EQ(comm.sum(share.reading.rows), plain.rows);
    EXPECT_EQ(comm.split(comm.rank() / seats).sum(share.slab.rows), plain.rows);
    EXPECT_LE(share.slab.rows, plain.rows / seats * 26 / 25);
    if (trial % 3 == 1) {
      EXPECT_EQ(share.reading.files.size(), comm.rank() == comm.size() - 1 ? 6U : 0U);
    }
    expect_rows_of(whole, share);
  }
}

TEST(Dealing, TheDigestSeesOneValueButNotMaxBin) {
  Comm comm = world_comm();
  const std::string digest = load(comm, {}, {}).content_digest;
  EXPECT_EQ(load(comm, {}, {.max_bin = 8}).content_digest, digest);
  EXPECT_NE(load(comm, {.changed_row = 700}, {}).content_digest, digest);
}

TEST(Dealing, ACategorysCodeIsItsBinThoughOthersAreUnused) {
  Comm alone = Comm::alone();
  const Dataset dataset = load(alone, {.rows = 120}, {});
  EXPECT_TRUE(dataset.slab.features[category_feature].categorical && !dataset.slab.features[0].categorical);
  EXPECT_EQ(dataset.slab.features[category_feature].value_bins, 6);
  for (int32_t row = 0; row < dataset.slab.rows; ++row) {
    EXPECT_EQ(dataset.slab.view().code(row, category_feature), value_at(row, category_feature));
  }
}

std::string routed(const std::vector<ReadRun>& runs, int seats) {
  std::string text;
  for (const RowRoute& route : route_rows(runs, seats)) {
    text += std::to_string(route.rows.end) + ":" + std::to_string(route.seat) + " ";
  }
  return text;
}

TEST(Routes, MoveOnlyWhatAReaderHasTooMuchOf) {
  EXPECT_EQ(routed({{{0, 103}, 0}, {{103, 200}, 1}}, 2), "103:0 200:1 ");
  EXPECT_EQ(routed({{{0, 10}, 2}}, 3), "3:2 7:0 10:1 ");
  EXPECT_EQ(routed({{{0, 5}, 0}, {{5, 6}, 1}, {{6, 9}, 0}}, 3), "3:0 5:1 6:1 9:2 ");
  EXPECT_EQ(routed({{{0, 2}, 0}, {{2, 4}, 1}, {{4, 6}, 2}, {{6, 8}, 3}}, 2), "2:0 4:1 6:0 8:1 ");
}

}  // namespace
}  // namespace coppice
