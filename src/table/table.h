// The files of one input as a single table, of any format, from which any rank reads any rows.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/log.h"
#include "base/schema.h"
#include "comm/comm.h"
#include "io/source/row_source.h"
#include "table/input.h"

namespace coppice {

class Dictionaries;
class TableParts;

// What a column that is read as Cells is for.
enum class CellUse : uint8_t {
  as_read,
  role,  // text is trimmed, and read as times if it is ISO 8601, unless it was text in training
  copy,  // as the file has it, with times as ISO text
};

// One of those columns in the training rows.
struct TrainedColumn {
  bool is_text = false;
  Quantity quantity = Quantity::number;
};

struct TableRequest {
  std::vector<std::string> features;  // by name, in the order wanted
  std::vector<std::string> exact;     // columns to read as Cells, such as those of --keep
  std::vector<double> missing;        // numbers that mean missing in the features
  std::string label;                  // need not be there; if it is, its length shows which way round rows go
  int64_t numbered_columns = 0;       // as in Schema, if the training rows had any
  // With `features`: those of the training rows. Other features must not be text.
  std::vector<Categories> categories;
  std::optional<InputRecord> inputs;        // with it, the rows must mean what the training rows meant
  std::vector<CellUse> uses;                // by exact column, or empty
  std::map<size_t, TrainedColumn> trained;  // by exact column, where it is known
  std::string lacks_label;  // what to do about a file without the first exact column, if that is the label
  // With a FeatureChoice, the categories come from the rows, and have at most so many codes.
  int max_category_codes = 255;
};

// Rows, and the rank that should read them.
struct ReadRun {
  RowRange rows;
  int rank = 0;
};

enum class TileForm : uint8_t {
  dense,
  as_stored,  // it may be sparse
  numbered,   // dense, with a category's place in its dictionary for its code; one past the last if it has
              // none
};

struct TableFile {
  std::string name;
  SourceShape shape;
  std::function<std::unique_ptr<RowSource>()> open;  // not set on a rank that lacks the file
  int64_t numbered_columns = 0;
  std::vector<int64_t> piece_starts;  // as in RowSource
  std::vector<int> holders;           // as in FoundFile
  std::vector<size_t> blank_columns;  // exact columns that have no values here, and may be of another kind

  // Rows count from the file's first.
  int64_t block_end(int64_t row, int64_t min_rows = 1) const;
  int64_t nearest_start(int64_t row) const;  // of a chunk or piece, or the file's end
};

struct TableTraits {
  int ranks = 1;  // among which read_runs shares the rows
  std::vector<Categories> categories;
  std::vector<double> missing;
  InputRecord inputs;
  std::shared_ptr<const TableParts> parts;  // null unless the table is of files
  Catalog catalog;                          // of the first file, if the features were chosen from it
  bool is_read_anew = false;                // as in Dataset
};

// Unless it says so, no call on a table is collective, and any thread may make one. A read that fails throws
// InputError on this rank alone, so read inside Comm::agree.
class Table {
 public:
  Table(std::vector<TableFile> files, std::vector<std::string> feature_names, std::vector<CellKind> kinds,
        TableTraits traits = {});
  Table(Table&&) noexcept;
  Table& operator=(Table&&) noexcept;
  ~Table();

  int64_t rows() const { return first_rows_.back(); }
  const std::vector<std::string>& feature_names() const { return feature_names_; }
  CellKind kind(size_t exact_column) const { return kinds_.at(exact_column); }  // it holds every file's

  // A categorical feature's values in a tile are its codes, and tiles have no words.
  const std::vector<Categories>& categories() const;
  std::span<const double> missing() const { return traits_.missing; }
  const InputRecord& inputs() const { return traits_.inputs; }
  FeatureScale scale_of(int32_t feature) const;
  const Catalog& catalog() const { return traits_.catalog; }
  Table with_catalog(Catalog catalog) && {
    traits_.catalog = std::move(catalog);
    return std::move(*this);
  }
  bool is_read_anew() const { return traits_.is_read_anew; }

  // These are for a table of files. The one with `comm` is collective.
  bool is_of_files() const { return traits_.parts != nullptr; }
  Table features_as_cells(Comm& comm, const std::vector<int32_t>& features) const;
  void set_scales(std::vector<FeatureScale> scales);  // not while it is being read
  TrainedColumn as_trained(size_t exact_column) const;
  Measure measure(size_t exact_column) const;  // of a copy whose text stands for times

  // Collective. Says how many cells of each feature, of those read since the last call, were no category.
  void report_unseen(Comm& comm, std::string_view where, Log& log) const;

  bool is_everywhere() const;  // every rank can read every row
  // Ascending, and they cover the rows. Each rank can read its own, and they are as even as the files' places
  // and pieces allow.
  const std::vector<ReadRun>& read_runs() const { return read_runs_; }
  // The names of the files that hold these rows, each once.
  std::vector<std::string> file_names(RowRange rows) const;

  int64_t numbered_columns() const;  // of each file that has any

  // Cuts rows into blocks that are cheap to read: whole chunks or pieces of one file, and at least `min_rows`
  // rows where the file has them.
  std::vector<RowRange> blocks(RowRange rows, int64_t min_rows = 1) const;

  bool comes_in_pieces(int64_t row) const { return !files_.at(file_of(row)).piece_starts.empty(); }

  // Fills [row][feature]. Missing values are NaN, and -0 is 0.
  void read_features(RowRange rows, std::span<float> values) const;
  // The same values a tile at a time, in order.
  void stream_features(RowRange rows, ReadBuffers& buffers, const TileSink& sink,
                       TileForm form = TileForm::dense) const;
  // As the files give them: sparse or not, and with words in place of codes.
  void stream_uncoded(RowRange rows, ReadBuffers& buffers, const TileSink& sink) const;
  Cells read_cells(size_t exact_column, RowRange rows) const;
  // Text is parsed once for the features and cells of the same rows, if they share the buffers.
  Cells read_cells(size_t exact_column, RowRange rows, ReadBuffers& buffers) const;

  std::string locate(int64_t row) const;  // "row 7 of part-2.h5", for messages

 private:
  class OpenFiles;

  size_t file_of(int64_t row) const;

  std::vector<TableFile> files_;     // those with rows
  std::vector<int64_t> first_rows_;  // of each file, then the total
  std::vector<std::string> feature_names_;
  std::vector<CellKind> kinds_;
  TableTraits traits_;
  std::vector<ReadRun> read_runs_;
  std::unique_ptr<OpenFiles> open_files_;
  std::unique_ptr<const Dictionaries> dictionaries_;  // they take the traits' categories
};

// Collective. Checks every file for the columns asked for. Throws InputError on all ranks.
Table open_table(const Reading& reading, const Input& input, const TableRequest& request);

}  // namespace coppice
