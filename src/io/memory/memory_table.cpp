#include "io/memory/memory_table.h"

#include <deque>
#include "base/error.h"
#include "base/text.h"
#include "io/source/word_list.h"

namespace coppice {
namespace {

StoredNumbers values_in(const MemoryColumn& column, RowRange rows) {
  const StoredNumbers& all = column.values;
  return {all.type, all.first + rows.begin * all.stride, all.stride, static_cast<size_t>(rows.size())};
}

Cells cells_in(const MemoryColumn& column, RowRange rows) {
  Cells numbers = to_cells(values_in(column, rows));
  if (!column.words) return numbers;
  Cells texts = Cells::missing(CellKind::text, numbers.size());
  for (size_t row = 0; row < numbers.size(); ++row) {
    const double code = numbers.number(row);
    if (code >= 0 && code < static_cast<double>(column.words->size()))
      texts.texts[row] = (*column.words)[static_cast<size_t>(code)];
  }
  return texts;
}

class MemorySource final : public RowSource {
 public:
  MemorySource(const MemoryTable& table, const Catalog& catalog, const ColumnRequest& request)
      : as_words_(request.as_words), missing_(request.missing) {
    std::vector<size_t> positions = catalog.find_features(request.features);
    for (const size_t position : positions) features_.push_back(&table.columns[position]);
    for (const size_t position : catalog.find_exact(request.exact)) {
      exact_.push_back(&table.columns[position]);
      positions.push_back(position);
    }
    rows_ = catalog.common_rows(positions);
    as_words_.resize(features_.size());
  }

  SourceShape shape() const override {
    constexpr int64_t tile_values = 1 << 15;
    return {rows_, 1, divide_up<int64_t>(tile_values, std::max<int64_t>(std::ssize(features_), 1))};
  }

  CellKind kind(size_t exact_column) const override {
    const MemoryColumn& column = *exact_.at(exact_column);
    return column.words ? CellKind::text : cell_kind_of(column.values.type);
  }

  void read_features(RowRange rows, ReadBuffers& buffers, const TileSink& sink) const override {
    const size_t width = features_.size();
    buffers.tile.resize(rows.size() * width);
    for (size_t feature = 0; feature < width; ++feature)
      to_features(values_in(*features_[feature], rows), buffers.tile.data() + feature, width);
    blank_missing(buffers.tile, missing_);

    std::deque<WordList> lists;
    std::vector<const std::vector<std::string>*> words;
    for (size_t feature = 0; feature < width; ++feature) {
      if (as_words_[feature] == 0) continue;
      WordList& list = lists.emplace_back();
      const Cells cells = cells_in(*features_[feature], rows);
      for (size_t row = 0; row < cells.size(); ++row)
        buffers.tile[row * width + feature] = list.add(cells.spell(row));
      words.resize(width);
      words[feature] = &list.words();
    }
    sink({.rows = rows, .values = buffers.tile.data(), .words = words});
  }

  Cells read_cells(size_t exact_column, RowRange rows, ReadBuffers& /*buffers*/) const override {
    return cells_in(*exact_.at(exact_column), rows);
  }

 private:
  std::vector<const MemoryColumn*> features_;
  std::vector<const MemoryColumn*> exact_;
  std::vector<uint8_t> as_words_;
  std::vector<double> missing_;
  int64_t rows_ = 0;
};

class MemoryPart final : public FileTable {
 public:
  MemoryPart(const std::string& name, std::shared_ptr<const MemoryTable> table) : table_(std::move(table)) {
    using Content = CatalogColumn::Content;
    std::vector<CatalogColumn> columns;
    for (const MemoryColumn& column : table_->columns) {
      columns.push_back({.name = column.name,
                         .dataset = column.name,
                         .rows = static_cast<int64_t>(column.values.count),
                         .content = column.words ? Content::text : Content::numbers});
    }
    catalog_ = {name, std::move(columns)};
  }

  Catalog catalog(Log& /*log*/) const override { return catalog_; }

  std::unique_ptr<RowSource> open(const ColumnRequest& request) const override {
    return std::make_unique<MemorySource>(*table_, catalog_, request);
  }

 private:
  std::shared_ptr<const MemoryTable> table_;
  Catalog catalog_;
};

}  // namespace

TableSource in_memory(std::map<std::string, MemoryTable> tables, Holding holding) {
  const auto shared = std::make_shared<const std::map<std::string, MemoryTable>>(std::move(tables));
  return [shared, holding](const Reading& reading, InputRole role) {
    Comm& comm = reading.comm;
    Input input{.key = std::string(key_of(role))};
    FileTables parts;
    comm.agree([&] {
      if (reading.data.sql_per_file)
        throw InputError("data.sql_per_file needs files, and the rows are in memory");
      for (const std::string& name : entries_of(reading.data, role)) {
        if (!shared->contains(name))
          throw InputError("{}: no table in memory is named {}", input.key, in_quotes(name));
        const bool is_spread = holding == Holding::own_rows && comm.size() > 1;
        for (int rank = 0; rank < (is_spread ? comm.size() : 1); ++rank) {
          FoundFile& part = input.files.emplace_back(FoundFile{.name = name, .inspector = rank});
          if (is_spread)
            part = {.name = fmt::format("{} on rank {}", name, rank), .holders = {rank}, .inspector = rank};
          if (!is_spread || rank == comm.rank()) part.path = name;
          const std::shared_ptr<const MemoryTable> table(shared, &shared->at(name));
          parts.push_back(part.is_here() ? std::make_shared<MemoryPart>(part.name, table) : nullptr);
        }
      }
    });
    input.describe = [parts](const Reading&, const Input&, const ColumnHints&) { return parts; };
    return input;
  };
}

}  // namespace coppice
