#include "report/predict_table.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "kernels/api/parallel.h"
#include "model/predictor.h"
#include "report/prediction_columns.h"
#include "table_writer/csv.h"

namespace coppice {
namespace {

// Blocks follow the file's chunks, unless those are too large to hold.
std::vector<RowRange> cut_into_blocks(const Table& table, int64_t row_bytes, int64_t workers) {
  constexpr int64_t wanted_bytes = 4 << 20;
  constexpr int64_t most_bytes = 64 << 20;
  const int64_t even_share = std::max<int64_t>(1, divide_up(table.rows(), workers));
  const int64_t most_rows = divide_up(most_bytes, row_bytes);
  std::vector<RowRange> blocks;
  for (const RowRange block :
       table.blocks({0, table.rows()}, std::min(divide_up(wanted_bytes, row_bytes), even_share))) {
    for (int64_t begin = block.begin; begin < block.end; begin += most_rows) {
      blocks.push_back({begin, std::min(block.end, begin + most_rows)});
    }
  }
  return blocks;
}

class BlockPredictor {
 public:
  BlockPredictor(const Model& model, const Table& table, size_t kept_columns)
      : table_(table),
        kept_columns_(kept_columns),
        predictor_(model),
        link_(model.link()),
        columns_(model.schema.classes, TableFormat::csv) {}

  const PredictionColumns& columns() const { return columns_; }

  // `values` is the thread's own working memory.
  void make_lines(RowRange rows, int threads, std::vector<float>& values, std::string& text) const {
    values.resize(rows.size() * table_.feature_names().size());
    table_.read_features(rows, values);
    const std::vector<float> margins = predictor_.margins(values, threads);
    std::vector<Cells> kept(kept_columns_);
    for (size_t c = 0; c < kept.size(); ++c) kept[c] = table_.read_cells(c, rows);

    PredictionCells cells(columns_, rows.size());
    for (int64_t row = 0; row < rows.size(); ++row) cells.set(row, link_, &margins[row], rows.size());
    cells.move_to_end_of(kept);
    text = RowBatch(TableFormat::csv, std::move(kept)).lines();
  }

 private:
  const Table& table_;
  size_t kept_columns_;
  Predictor predictor_;
  Link link_;
  PredictionColumns columns_;
};

}  // namespace

void check_kept_columns(const Model& model, std::span<const std::string> kept) {
  std::set<std::string> names = {"prediction"};
  for (const std::string& name : model.schema.classes) names.insert("proba_" + name);
  for (const std::string& name : kept) {
    if (!names.insert(name).second) {
      throw InputError("--keep {0} would give the output two columns called {0}; leave it out",
                       in_quotes(name));
    }
  }
}

void predict_table(Comm& comm, int threads, const Model& model, const Table& table,
                   std::span<const std::string> kept, const PredictionSink& sink) {
  const BlockPredictor predictor(model, table, kept.size());
  std::string header;
  for (const std::string& name : kept) header += text_cell(name) + ",";
  for (const OutputColumn& column : predictor.columns().columns()) header += text_cell(column.name) + ",";
  header.back() = '\n';
  if (comm.is_root()) sink.write(header);

  const int64_t workers = int64_t{threads} * comm.size();
  const int64_t row_bytes = std::ssize(table.feature_names()) * int64_t{sizeof(float)} +
                            24 * std::ssize(predictor.columns().columns());
  const std::vector<RowRange> blocks = cut_into_blocks(table, row_bytes, workers);
  std::vector<std::vector<float>> values(threads);
  std::vector<std::string> texts(threads);
  for (int64_t first = 0; first < std::ssize(blocks); first += workers) {
    // Block i of a turn is the (i / ranks)th of rank i % ranks.
    const int64_t turn = std::min(workers, std::ssize(blocks) - first);
    const int64_t mine = (turn + comm.size() - 1 - comm.rank()) / comm.size();
    comm.agree([&] {
      parallel_for(threads, mine, [&](int64_t own, int worker) {
        const RowRange rows = blocks[first + own * comm.size() + comm.rank()];
        predictor.make_lines(rows, mine == 1 ? threads : 1, values[worker], texts[own]);
      });
    });
    for (int64_t i = 0; i < turn; ++i) {
      const auto owner = static_cast<int>(i % comm.size());
      const std::string& text = texts[i / comm.size()];
      if (comm.is_root() && owner == 0) {
        sink.write(text);
      } else if (comm.is_root()) {
        const Bytes bytes = comm.receive(owner);
        sink.write({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
      } else if (owner == comm.rank()) {
        comm.send(std::as_bytes(std::span(text)), 0);
      }
    }
    sink.progress(blocks[first + turn - 1].end);
  }
}

}  // namespace coppice
