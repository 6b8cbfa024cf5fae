// The view `part`: one file's columns, each with the type that it has over all files.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "io/source/file_table.h"

namespace coppice {

struct PartColumn {
  std::string name;
  std::string type;        // as DuckDB spells it
  std::string expression;  // over the Parquet file that DuckDB reads
  bool is_blank = false;   // it has no values, so its type says nothing
  bool is_index = false;   // these two as in CatalogColumn
  bool is_category = false;
};

// The file's key=value folders, but for keys that are among `own` too.
std::vector<PartColumn> folder_part_columns(const FoundFile& file, std::span<const PartColumn> own);

class PartTypes {
 public:
  void add(size_t file, std::span<const PartColumn> columns);
  void merge(Comm& comm);  // collective

  // A query for these columns of `source`. One that cannot take its common type is an error where it is used.
  std::string select(std::span<const PartColumn> columns, const std::string& source,
                     std::span<const FoundFile> files) const;
  std::string select_no_rows() const;  // with every column

 private:
  struct Sighting {
    bool is_blank = false;
    size_t file = 0;
    size_t position = 0;

    auto operator<=>(const Sighting&) const = default;
  };
  using Types = std::map<std::string, Sighting>;  // the first sighting of each

  void note(const std::string& name, const std::string& type, Sighting sighting);
  static std::pair<std::string, Sighting> common_type(const Types& types);

  std::map<std::string, Types> by_name_;
};

}  // namespace coppice
