// Checks that an input's files fit together and fit training, and tells every rank what each holds.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "table/conformed_source.h"
#include "table/table.h"

namespace coppice {

// An input and its files' tables, which are null where this rank lacks the file.
struct DescribedInput {
  const Input& input;
  FileTables tables;
};

// What a column holds. All but text are in the order of Quantity.
enum class Sort : uint8_t { numbers, dates, times, durations, text };

inline Sort sort_of(Quantity quantity) { return static_cast<Sort>(quantity); }

// The sorts that a column may be, going by training.
struct Expected {
  static constexpr uint8_t any = 0xff;
  static constexpr uint8_t bit(Sort sort) { return 1U << static_cast<unsigned>(sort); }

  uint8_t sorts = any;
  Sort trained = Sort::numbers;  // for messages
  bool may_mix = false;          // files may differ in it
  bool may_parse = false;        // text that holds times of one of those sorts is read as such

  bool allows(Sort sort) const { return (sorts & bit(sort)) != 0; }
};

// Columns are counted through the features, and on through the exact columns.
struct PartsRequest {
  ColumnRequest columns;           // as_words has every feature; text is read as words whatever it says
  std::vector<CellUse> uses;       // by exact column
  std::vector<Expected> expected;  // by column
  int64_t numbered_columns = 0;    // as in Schema
  bool may_respell = false;        // a file may spell a column's name in another way
  bool wants_ticks = false;        // durations stay in the unit that Parquet and Arrow store
  std::string lacks_label;         // as in TableRequest
  std::function<void(const Catalog&)> check = [](const Catalog&) {};  // of each file with rows
};

// A column of one file that is not plain numbers.
struct OddColumn {
  uint32_t column = 0;
  Sort sort = Sort::numbers;
  Measure measure;
  bool is_stored_as_text = false;
  bool says_nothing = false;  // its text is all such as NaT, which fits times of any sort
};

// What one rank learns of a file and tells the others.
struct FileFacts {
  SourceShape shape;
  std::vector<int64_t> piece_starts;
  int64_t numbered_columns = 0;
  std::vector<CellKind> kinds;              // by exact column
  std::vector<OddColumn> odd;               // ascending
  std::map<size_t, std::string> own_names;  // of the columns that it spells in another way
  std::vector<size_t> blank;                // the columns in doubt that have no values here, ascending

  OddColumn column(size_t index) const;
  bool has_values_in(size_t column) const;

  void serialize(auto& archive) { archive(shape, piece_starts, numbered_columns, kinds, odd, own_names); }
};

// Some columns of the request, by their numbers.
struct ColumnChoice {
  std::vector<int32_t> features;
  std::vector<int32_t> exact;
  std::vector<FeatureScale> scales;  // by the request's features
  bool are_words = false;            // all the features, even in a file where one is blank and not text
};

class TableParts : public std::enable_shared_from_this<TableParts> {
 public:
  // Collective. Each file is opened by one rank. Throws InputError on all ranks.
  TableParts(Comm& comm, const DescribedInput& described, PartsRequest request, Log& log);

  ColumnChoice all_columns() const;
  Sort sort(size_t column) const;        // of the files that have values in it
  Measure measure(size_t column) const;  // with the finest unit, if those files all store one quantity
  bool converts_times() const;           // whether any column is a duration, or text that is read as times

  std::vector<TableFile> files(ColumnChoice choice) const;

  // The kinds that hold every file's cells. The second is collective, and for features that are not text.
  std::vector<CellKind> exact_kinds() const;
  std::vector<CellKind> feature_kinds(Comm& comm, const std::vector<int32_t>& features) const;

 private:
  void learn_facts(Comm& comm, Log& log);
  FileFacts inspect(size_t file, Log& log) const;
  void read_text_as_times(size_t file, FileFacts& facts) const;
  void settle_parsing();
  void settle_sorts(Comm& comm);
  std::vector<int32_t> columns_in_doubt() const;
  void check_one_sort(size_t column) const;
  void check_numbered_columns() const;

  CellUse use_of(size_t column) const;
  const std::string& name_in(const FileFacts& facts, size_t column) const;
  ColumnRequest request_of(const FileFacts& facts, const ColumnChoice& choice) const;
  std::unique_ptr<RowSource> open(size_t file, const ColumnChoice& choice) const;

  std::vector<FoundFile> files_;
  FileTables tables_;
  std::shared_ptr<void> scratch_;  // in which the files may lie
  PartsRequest request_;
  size_t features_;
  std::vector<FileFacts> facts_;
};

}  // namespace coppice
