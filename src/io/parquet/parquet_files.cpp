#include "io/parquet/parquet_files.h"

#include <algorithm>
#include <optional>

#include "io/parquet/arrow_files.h"
#include "io/parquet/leaf_values.h"
#include "io/parquet/stripe.h"

namespace coppice {
namespace {

// An open file, and the columns that are asked of it.
struct Selection {
  Selection(std::unique_ptr<StoredParquet> file, const std::string& name, bool unpack_bits,
            const ColumnRequest& request)
      : layout(std::move(file), name, unpack_bits),
        features(positions_of(request.features)),
        exact(positions_of(request.exact)),
        plan(layout, features, request.as_words),
        missing(request.missing) {
    for (size_t column = 0; column < exact.size(); ++column) {
      const ParquetLeaf& stored = layout.file().leaves()[layout.column(exact[column]).leaf];
      exact_leaves.push_back(request.is_verbatim(column) ? as_ticks(stored) : stored);
    }
  }

  std::vector<size_t> positions_of(std::span<const std::string> names) const {
    return layout.rows() == 0 ? std::vector<size_t>() : layout.catalog().find_exact(names);
  }

  ParquetLayout layout;
  std::vector<size_t> features;  // in the catalog
  std::vector<size_t> exact;
  StripePlan plan;
  std::vector<double> missing;
  std::vector<ParquetLeaf> exact_leaves;
};

// Where one thread stands in a row group.
struct Cursor {
  std::shared_ptr<const Selection> selection;
  int group = 0;
  bool has_stripe = false;
  Stripe stripe;
  std::vector<std::optional<LeafReader>> exact;
  LeafMemory memory;
};

class ParquetSource : public RowSource {
 public:
  explicit ParquetSource(std::shared_ptr<const Selection> selection) : selection_(std::move(selection)) {}

  SourceShape shape() const override { return {.rows = selection_->layout.rows()}; }

  std::vector<int64_t> piece_starts() const override {
    std::vector<int64_t> starts;
    std::ranges::unique_copy(group_starts(), std::back_inserter(starts));  // a row group may be empty
    starts.pop_back();
    return starts;
  }

  CellKind kind(size_t exact_column) const override {
    const ParquetLayout& layout = selection_->layout;
    if (layout.rows() == 0) return CellKind::boolean;
    const int leaf = layout.column(selection_->exact[exact_column]).leaf;
    return layout.of_leaf(leaf).bits > 0 ? CellKind::int64
                                         : kind_of_leaf(selection_->exact_leaves[exact_column]);
  }

  void read_features(RowRange rows, ReadBuffers& buffers, const TileSink& sink) const override {
    in_each_group(rows, buffers, [&](Cursor& cursor, RowRange part) {
      if (!cursor.has_stripe) cursor.stripe.start(selection_->layout, selection_->plan, cursor.group);
      cursor.has_stripe = true;
      cursor.stripe.read(part, selection_->missing, cursor.memory, buffers.tile, sink);
    });
  }

  Cells read_cells(size_t exact_column, RowRange rows, ReadBuffers& buffers) const override {
    Cells cells{.kind = kind(exact_column)};
    in_each_group(rows, buffers, [&](Cursor& cursor, RowRange part) {
      const auto [leaf, column] = selection_->layout.column(selection_->exact[exact_column]);
      std::optional<LeafReader>& reader = cursor.exact[exact_column];
      if (!reader)
        reader.emplace(selection_->layout, cursor.group, leaf, &selection_->exact_leaves[exact_column]);
      cells.append(reader->read_cells(part, column, cursor.memory));
      if (part.end == group_starts()[cursor.group + 1]) reader->chunk().park();
    });
    return cells;
  }

 private:
  std::span<const int64_t> group_starts() const { return selection_->layout.file().group_starts(); }

  Cursor& cursor_at(int group, ReadBuffers& buffers) const {
    using Kept = std::shared_ptr<Cursor>;
    if (std::any_cast<Kept>(&buffers.cursor) == nullptr) buffers.cursor = std::make_shared<Cursor>();
    Cursor& cursor = *std::any_cast<const Kept&>(buffers.cursor);
    if (cursor.selection == selection_ && cursor.group == group) return cursor;
    cursor.stripe.stop();
    cursor.has_stripe = false;
    cursor.exact.clear();
    cursor.exact.resize(selection_->exact.size());
    cursor.selection = selection_;
    cursor.group = group;
    return cursor;
  }

  void in_each_group(RowRange rows, ReadBuffers& buffers,
                     const std::function<void(Cursor&, RowRange)>& read) const {
    const std::span<const int64_t> starts = group_starts();
    try {
      for (int64_t row = rows.begin; row < rows.end;) {
        const auto next = std::ranges::upper_bound(starts, row);
        const RowRange part{row, std::min(rows.end, *next)};
        read(cursor_at(static_cast<int>(next - starts.begin()) - 1, buffers), part);
        row = part.end;
      }
    } catch (...) {
      buffers.cursor.reset();
      throw;
    }
  }

  std::shared_ptr<const Selection> selection_;
};

class ParquetTable : public FileTable {
 public:
  ParquetTable(OpenStored* open_stored, std::string path, std::string name, bool unpack_bits)
      : open_stored_(open_stored),
        path_(std::move(path)),
        name_(std::move(name)),
        unpack_bits_(unpack_bits) {}

  Catalog catalog(Log& /*log*/) const override {
    return ParquetLayout(open_stored_(path_, name_), name_, unpack_bits_).catalog();
  }

  std::unique_ptr<RowSource> open(const ColumnRequest& request) const override {
    return std::make_unique<ParquetSource>(
        std::make_shared<Selection>(open_stored_(path_, name_), name_, unpack_bits_, request));
  }

 private:
  OpenStored* open_stored_;
  std::string path_;
  std::string name_;
  bool unpack_bits_;
};

FileTables tables_of(std::span<const FoundFile> files, OpenStored* open_stored, bool unpack_bits) {
  FileTables tables;
  for (const FoundFile& file : files) {
    tables.push_back(file.is_here()
                         ? std::make_shared<ParquetTable>(open_stored, file.path, file.name, unpack_bits)
                         : nullptr);
  }
  return tables;
}

}  // namespace

FileTables describe_parquet_files(const Reading& reading, std::span<const FoundFile> files,
                                  const ColumnHints& /*hints*/) {
  return tables_of(files, open_stored_parquet, reading.data.unpack_bits);
}

FileTables describe_arrow_files(const Reading& reading, std::span<const FoundFile> files,
                                const ColumnHints& /*hints*/) {
  return tables_of(files, open_stored_arrow, reading.data.unpack_bits);
}

}  // namespace coppice
