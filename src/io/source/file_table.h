// What every file format provides: the columns of a file, and a way to read chosen ones.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/input_record.h"
#include "base/log.h"
#include "base/stop_token.h"
#include "comm/comm.h"
#include "config/job.h"
#include "io/source/catalog.h"
#include "io/source/row_source.h"

namespace coppice {

// How training read its text files. What a later file shows by itself wins, and so does Reading::data.
struct TextMemory {
  TextRecord settled;  // empty in a model of format 1 or 2
  CsvSpec stated;      // by the model's job; empty for that job's own data.test and data.validation
};

// What the steps of reading share.
struct Reading {
  Comm& comm;
  const DataSpec& data;
  Log& log;
  int threads = 1;
  int64_t memory_bytes = 0;  // of a rank; zero: no limit
  std::string scratch;       // for the SQL step, with ${NAME} not yet expanded; empty: a temporary folder
  // Called by the main thread of any rank.
  std::function<void(std::string_view stage, double fraction)> progress = [](std::string_view, double) {};
  std::optional<TextMemory> trained;  // none while data.train is read
  bool is_for_prediction = false;     // then every row counts, even one whose cells are all empty
  const StopToken* stop = nullptr;

  StopCause stop_cause() const { return stop != nullptr ? stop->cause() : StopCause::none; }
};

// A file that at least one rank can see. Only `path` differs between ranks.
struct FoundFile {
  std::string name;   // for messages, and its identity: the path before ${NAME} is expanded, and the group
  std::string path;   // on this rank; empty if it lacks the file
  std::string group;  // of file.h5:/group; empty for the root
  int64_t bytes = 0;
  FileFormat format = FileFormat::hdf5;
  std::vector<int> holders;  // the ranks that see it, ascending; empty if all do
  int inspector = 0;         // the holder that does work which one rank must do; spread evenly by bytes
  std::vector<std::pair<std::string, std::string>> folder_columns;  // of key=value folders

  bool is_here() const { return !path.empty(); }
};

// What is known of the columns before a file is opened.
struct ColumnHints {
  std::string label;                 // need not be there; if it is, its length shows which way round rows go
  std::vector<std::string> wanted;   // the features and exact columns, as far as they are known
  std::vector<std::string> texts;    // columns that were text in training, whatever they look like here
  std::vector<std::string> numbers;  // and those that were not
  std::vector<std::pair<std::string, std::string>>
      known_words;       // columns' categories that look missing, as NA
  bool for_sql = false;  // undeclared dates, and digits with a leading zero, are text
};

struct ColumnRequest {
  std::vector<std::string> features;  // by name, in the order wanted
  std::vector<uint8_t> as_words;      // by feature, or empty: see Tile::words. Text features have it set
  std::vector<std::string> exact;     // columns to read as Cells
  std::vector<double> missing;        // numbers that mean missing in the features
  // By exact column, or empty. It is copied to an output, so it comes as the file has it. In a text file that
  // is text, if it has dates or digits that a number would lose. Elsewhere a time is ticks of Measure::unit.
  std::vector<uint8_t> verbatim;

  bool is_verbatim(size_t exact_column) const { return !verbatim.empty() && verbatim[exact_column] != 0; }
};

// One file seen as a table. It is small and holds nothing open. Any thread may use it, and a failure is an
// InputError that names the file.
class FileTable {
 public:
  FileTable() = default;
  FileTable(const FileTable&) = delete;
  FileTable& operator=(const FileTable&) = delete;
  virtual ~FileTable() = default;

  // It has no columns if the file holds nothing, and such a file need not have the right ones.
  virtual Catalog catalog(Log& log) const = 0;
  virtual std::unique_ptr<RowSource> open(const ColumnRequest& request) const = 0;

  // What a text format settled. That of an input's first file with rows stands for the input.
  virtual TextRecord text_record() const { return {}; }
};

// Each format has a collective function of this type. It is given all of an input's files of that format, and
// returns a table for each, which is null on the ranks that lack the file. It throws InputError on all ranks.
using FileTables = std::vector<std::shared_ptr<const FileTable>>;
using DescribeFiles = FileTables(const Reading&, std::span<const FoundFile>, const ColumnHints&);

// Collective. Each file's inspector calls work(index), which must not communicate. If that throws InputError,
// all ranks throw the first file's.
void for_each_inspected(Comm& comm, std::span<const FoundFile> files,
                        const std::function<void(size_t)>& work);

// Collective. If any rank has an urgent cause, all throw Stopped, which says that it came `when`.
void end_if_stopped(Comm& comm, StopCause own, std::string_view when);

}  // namespace coppice
