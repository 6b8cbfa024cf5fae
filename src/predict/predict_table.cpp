#include "predict/predict_table.h"

#include <algorithm>
#include <map>

#include "base/serialize.h"
#include "kernels/api/parallel.h"
#include "predict/held_rows.h"
#include "table/offsets.h"

namespace coppice {
namespace {

constexpr int64_t fewest_part_rows = 64;  // for the vector loops of prediction and SHAP

// For rows whose features take so many bytes each.
int64_t rows_per_slice(const RowTransform& models, const PredictSettings& settings, int64_t feature_bytes) {
  constexpr size_t cell_bytes = 24;
  const auto result_bytes =
      static_cast<int64_t>((settings.kept_columns + models.columns().size()) * cell_bytes);
  return std::max(fewest_part_rows, settings.slice_bytes / (feature_bytes + result_bytes));
}

// Where all ranks can read all rows they take turns, so that none waits long to have its results written.
std::vector<ReadRun> deal_blocks(const Table& table, int ranks, int threads, int64_t slice_rows) {
  const int64_t even_share = std::max(fewest_part_rows, divide_up(table.rows(), int64_t{ranks}));
  const int64_t wanted_rows = std::min(slice_rows, divide_up(even_share, int64_t{threads}));
  std::vector<ReadRun> blocks;
  if (!table.is_everywhere()) {
    for (const ReadRun& run : table.read_runs()) {
      for (const RowRange rows : table.blocks(run.rows, wanted_rows)) blocks.push_back({rows, run.rank});
    }
    return blocks;
  }
  for (const RowRange rows : table.blocks({0, table.rows()}, wanted_rows)) {
    const int64_t step = divide_up(rows.size(), divide_up(rows.size(), even_share));
    for (int64_t begin = rows.begin; begin < rows.end; begin += step) {
      blocks.push_back({{begin, std::min(rows.end, begin + step)}, static_cast<int>(blocks.size() % ranks)});
    }
  }
  return blocks;
}

// Reads one block, a slice at a time.
struct Lane {
  explicit Lane(int64_t features) : values(features) {}

  RowRange unread;
  ReadBuffers buffers;
  RowRange slice;
  HeldRows values;
  std::vector<Cells> exact;
  std::vector<float> offsets;
  // A file's first rows are taken to be dense. After that, the last slice tells how many rows make one.
  std::vector<std::string> file;
  int64_t slice_rows = 0;
};

// One rank's blocks. In a step each lane reads a slice, and then all threads share the slices' rows.
class RankPredictor {
 public:
  RankPredictor(const RowTransform& models, const Table& table, const PredictSettings& settings,
                std::vector<RowRange> blocks, int64_t dense_slice_rows)
      : models_(models),
        table_(table),
        settings_(settings),
        blocks_(std::move(blocks)),
        dense_slice_rows_(dense_slice_rows),
        lanes_(settings.threads, Lane(std::ssize(table.feature_names()))) {
    fill_lanes();
  }

  // All of this rank's rows before it are predicted.
  int64_t first_unread_row() const {
    int64_t first = next_block_ < blocks_.size() ? blocks_[next_block_].begin : table_.rows();
    for (const Lane& lane : lanes_) {
      if (lane.unread.size() > 0) first = std::min(first, lane.unread.begin);
    }
    return first;
  }

  void step(int64_t first_unwritten_row) {
    std::vector<Lane*> active;
    for (Lane& lane : lanes_) {
      const bool may_go =
          waiting_bytes_ < settings_.waiting_bytes || lane.unread.begin == first_unwritten_row;
      if (lane.unread.size() > 0 && may_go) active.push_back(&lane);
    }
    if (active.empty()) return;
    const int64_t threads_per_lane = divide_up(int64_t{settings_.threads}, std::ssize(active));
    parallel_for(settings_.threads, std::ssize(active),
                 [&](int64_t lane, int) { read_slice(*active[lane], threads_per_lane); });
    predict_slices(active);
    fill_lanes();
  }

  // The earliest results, if they start before `row`.
  std::optional<RowBatch> take_before(int64_t row) {
    if (waiting_.empty() || waiting_.begin()->first >= row) return std::nullopt;
    waiting_bytes_ -= waiting_.begin()->second.bytes();
    return std::move(waiting_.extract(waiting_.begin()).mapped());
  }

  int64_t rows_without_model() const { return rows_without_model_; }

 private:
  void fill_lanes() {
    for (Lane& lane : lanes_) {
      if (lane.unread.size() == 0 && next_block_ < blocks_.size()) lane.unread = blocks_[next_block_++];
    }
  }

  void read_slice(Lane& lane, int64_t threads) const {
    // A piece goes on where it stopped, but a chunk is decoded anew for each slice of it.
    constexpr int64_t most_slices = 16;
    const int64_t begin = lane.unread.begin;
    const int64_t slices = table_.comes_in_pieces(begin) ? std::min(threads, most_slices) : most_slices;
    if (std::vector<std::string> file = table_.file_names(lane.unread); file != lane.file) {
      lane.file = std::move(file);
      lane.slice_rows = dense_slice_rows_;
    }
    lane.slice = {begin, std::min(lane.unread.end, begin + slices * lane.slice_rows)};
    lane.unread.begin = lane.slice.end;

    lane.values.clear();
    table_.stream_features(
        lane.slice, lane.buffers, [&](const Tile& tile) { lane.values.add(tile); }, models_.tile_form());
    lane.slice_rows = rows_per_slice(models_, settings_, lane.values.bytes_per_row());
    lane.exact.resize(
        std::max(settings_.kept_columns, models_.subset_column() ? settings_.subset_column + 1 : 0));
    for (size_t c = 0; c < lane.exact.size(); ++c)
      lane.exact[c] = table_.read_cells(c, lane.slice, lane.buffers);
    if (const std::optional<OffsetColumn> column = models_.offset_column()) {
      lane.offsets =
          offsets_in(table_, lane.slice, table_.read_cells(settings_.offset_column, lane.slice, lane.buffers),
                     *column, table_.missing());
    }
  }

  void predict_slices(std::span<Lane* const> lanes) {
    int64_t rows = 0;
    for (const Lane* lane : lanes) rows += lane->slice.size();
    const int64_t even_rows = std::max(fewest_part_rows, divide_up(rows, int64_t{settings_.threads}));
    std::vector<std::pair<const Lane*, RowRange>> parts;
    for (const Lane* lane : lanes) {
      const int64_t part_rows = std::min(lane->slice_rows, even_rows);
      for (int64_t begin = lane->slice.begin; begin < lane->slice.end; begin += part_rows) {
        parts.emplace_back(lane, RowRange{begin, std::min(lane->slice.end, begin + part_rows)});
      }
    }
    std::vector<RowBatch> batches(parts.size());
    parallel_for(settings_.threads, std::ssize(parts),
                 [&](int64_t i, int) { batches[i] = predict_part(*parts[i].first, parts[i].second); });
    for (size_t i = 0; i < parts.size(); ++i) {
      waiting_bytes_ += waiting_.emplace(parts[i].second.begin, std::move(batches[i])).first->second.bytes();
    }
  }

  RowBatch predict_part(const Lane& lane, RowRange rows) {
    const int64_t first = rows.begin - lane.slice.begin;
    const auto cells_of = [&](size_t column) {
      Cells cells{.kind = lane.exact[column].kind};
      append_rows(cells, lane.exact[column], first, first + rows.size());
      return cells;
    };
    std::vector<Cells> columns;
    columns.reserve(settings_.kept_columns + models_.columns().size());
    for (size_t c = 0; c < settings_.kept_columns; ++c) columns.push_back(cells_of(c));
    const Tile tile =
        part_of(lane.values.tile(), {first, first + rows.size()}, std::ssize(table_.feature_names()));
    rows_without_model_ +=
        models_.apply(tile, models_.subset_column() ? cells_of(settings_.subset_column) : Cells(),
                      std::span(lane.offsets)
                          .subspan(lane.offsets.empty() ? 0 : first, lane.offsets.empty() ? 0 : rows.size()),
                      columns);
    return {models_.format(), std::move(columns)};
  }

  const RowTransform& models_;
  const Table& table_;
  const PredictSettings& settings_;
  std::vector<RowRange> blocks_;
  size_t next_block_ = 0;
  int64_t dense_slice_rows_;
  std::vector<Lane> lanes_;
  std::map<int64_t, RowBatch> waiting_;  // by first row
  int64_t waiting_bytes_ = 0;
  std::atomic<int64_t> rows_without_model_ = 0;
};

// Collective. All ranks have predicted their parts of these rows.
void write_rows(Comm& comm, std::span<const ReadRun> blocks, RowRange rows, RankPredictor& own,
                const PredictionSink& sink) {
  if (!comm.is_root()) {
    while (const std::optional<RowBatch> batch = own.take_before(rows.end)) {
      comm.send(pack(*batch), 0);
    }
    return;
  }
  for (int64_t row = rows.begin; row < rows.end;) {
    const int owner =
        std::ranges::upper_bound(blocks, row, {}, [](const ReadRun& run) { return run.rows.end; })->rank;
    const RowBatch batch =
        owner == 0 ? own.take_before(rows.end).value() : unpack<RowBatch>(comm.receive(owner));
    sink.write(batch);
    row += static_cast<int64_t>(batch.rows());
  }
}

}  // namespace

int64_t predict_table(Comm& comm, const RowTransform& models, const Table& table,
                      const PredictSettings& settings, const PredictionSink& sink) {
  const int64_t slice_rows =
      rows_per_slice(models, settings, std::ssize(table.feature_names()) * int64_t{sizeof(float)});
  const std::vector<ReadRun> blocks = deal_blocks(table, comm.size(), settings.threads, slice_rows);
  std::vector<RowRange> own_blocks;
  for (const ReadRun& block : blocks) {
    if (block.rank == comm.rank()) own_blocks.push_back(block.rows);
  }
  RankPredictor own(models, table, settings, std::move(own_blocks), slice_rows);
  for (int64_t written = 0; written < table.rows();) {
    comm.agree([&] { own.step(written); });
    const int64_t predicted = comm.min(own.first_unread_row());
    write_rows(comm, blocks, {written, predicted}, own, sink);
    written = predicted;
    sink.progress(written);
  }
  return comm.sum(own.rows_without_model());
}

}  // namespace coppice
