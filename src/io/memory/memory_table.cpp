#include "io/memory/memory_table.h"

#include "base/error.h"
#include "base/text.h"
#include "io/memory/memory_source.h"

namespace coppice {
namespace {

class MemoryPart final : public FileTable {
 public:
  MemoryPart(const std::string& name, std::shared_ptr<const MemoryTable> table) : table_(std::move(table)) {
    using Content = CatalogColumn::Content;
    std::vector<CatalogColumn> columns;
    for (const MemoryColumn& column : table_->columns) {
      const Content readable = column.kind == CellKind::text ? Content::text : Content::numbers;
      columns.push_back({.name = column.name,
                         .dataset = column.is_numbered ? "X" : column.name,
                         .in_matrix = column.is_numbered,
                         .rows = column.rows,
                         .content = column.problem.empty() ? readable : Content::unreadable,
                         .problem = column.problem,
                         .numbered = column.is_numbered,
                         .measure = column.measure,
                         .is_category = column.is_category});
    }
    catalog_ = {name, std::move(columns)};
  }

  Catalog catalog(Log& /*log*/) const override { return catalog_; }

  std::unique_ptr<RowSource> open(const ColumnRequest& request) const override {
    return open_memory_source(*table_, catalog_, request);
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
