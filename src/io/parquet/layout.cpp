#include "io/parquet/layout.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "io/parquet/leaf_values.h"
#include "io/source/data_limits.h"

namespace coppice {
namespace {

using Meaning = ParquetLeaf::Meaning;

// Calls `go_on` with the length of each list that is not null, while it returns true.
void visit_lengths(const StoredParquet& file, int group, int leaf,
                   const std::function<bool(int64_t)>& go_on) {
  constexpr int64_t batch_levels = 4096;
  const int16_t element_level = file.leaves()[leaf].element_level;
  const int64_t levels = file.levels(group, leaf);
  if (levels == 0) return;
  const auto chunk = file.read_chunk(group, leaf);
  ParquetBatchMemory memory;
  int64_t length = -1;  // of a null list
  for (int64_t level = 0; level < levels;) {
    const ParquetBatch batch = chunk->read(level, batch_levels, true, memory);
    for (int64_t i = 0; i < batch.levels; ++i) {
      if (batch.repetitions[i] != 0) {
        ++length;
        continue;
      }
      if (length >= 0 && !go_on(length)) return;
      length = batch.definitions == nullptr ? 1 : std::min(1, batch.definitions[i] - element_level + 1);
    }
    level += batch.levels;
  }
  if (length >= 0) go_on(length);
}

// None if lengths differ. Beyond its first lists, a row group whose count of levels fits is taken on trust
// here, and checked as it is read.
std::optional<int64_t> common_length(const StoredParquet& file, int leaf) {
  constexpr int64_t levels_to_check = 1 << 14;
  const std::span<const int64_t> starts = file.group_starts();
  std::optional<int64_t> common;
  int64_t checked = 0;
  bool ragged = false;
  for (int group = 0; group + 1 < std::ssize(starts) && !ragged; ++group) {
    const int64_t levels = file.levels(group, leaf);
    const int64_t rows = starts[group + 1] - starts[group];
    const auto is_trusted = [&] {
      return checked >= levels_to_check && *common > 0 && levels % *common == 0 && levels / *common == rows;
    };
    if (is_trusted()) continue;
    visit_lengths(file, group, leaf, [&](int64_t length) {
      ragged = length != common.value_or(length);
      common = length;
      checked += length;
      return !ragged && !is_trusted();
    });
  }
  return ragged ? std::nullopt : std::optional(common.value_or(0));
}

int64_t packed_bits(const ParquetLeaf& leaf) {
  if (leaf.is_list()) return leaf.meaning == Meaning::unsigned_integer && leaf.integer_bits == 8 ? 8 : 0;
  return leaf.meaning == Meaning::plain ? int64_t{8} * leaf.fixed_bytes : 0;
}

// Returns what is wrong with the leaf, if anything is.
std::string lay_out(const StoredParquet& file, int leaf, bool unpack_bits, LeafLayout& layout) {
  const ParquetLeaf& stored = file.leaves()[leaf];
  if (!stored.problem.empty()) return stored.problem;
  if (unpack_bits) layout.bits = packed_bits(stored);
  if (stored.is_list()) {
    try {
      const std::optional<int64_t> length = common_length(file, leaf);
      if (!length) return "a column of lists of different lengths";
      if (*length == 0) return "a column of empty lists";
      layout.slots = *length;
    } catch (const std::exception& error) {
      return fmt::format("a damaged column of lists ({})", cause_of(error));
    }
  }
  return layout.columns() > max_feature_count ? "wider than the limit of 2^22 features" : "";
}

bool is_nameless_index(std::string_view name) {
  return (name.starts_with("__index_level_") && name.ends_with("__")) || name == "__null_dask_index__";
}

}  // namespace

ParquetLayout::ParquetLayout(std::unique_ptr<StoredParquet> file, std::string name, bool unpack_bits)
    : name_(std::move(name)), file_(std::move(file)), layouts_(file_->leaves().size()) {
  std::vector<CatalogColumn> columns;
  for (int leaf = 0; leaf < std::ssize(layouts_) && rows() > 0; ++leaf) {
    const ParquetLeaf& stored = file_->leaves()[leaf];
    LeafLayout& layout = layouts_[leaf];
    CatalogColumn column{.name = stored.name, .dataset = stored.root, .rows = rows()};
    column.problem = lay_out(*file_, leaf, unpack_bits, layout);
    if (!column.problem.empty()) {
      if (!columns.empty() && columns.back().name == stored.name) continue;  // another leaf of the same map
      column.content = CatalogColumn::Content::unreadable;
    } else {
      if (kind_of_leaf(stored) == CellKind::text && layout.bits == 0) {
        column.content = CatalogColumn::Content::text;
      }
      column.numbered = stored.is_list() || layout.bits > 0;
      column.measure = stored.measure;
      column.is_index = stored.is_index || is_nameless_index(stored.name);
      column.is_category = stored.is_category && column.content == CatalogColumn::Content::numbers;
    }
    if (column.numbered) column.dataset = stored.name;
    for (int64_t index = 0; index < (column.numbered ? layout.columns() : 1); ++index) {
      if (column.numbered) column.name = fmt::format("{}_{}", stored.name, index);
      columns.push_back(column);
      columns_.push_back({leaf, index});
    }
  }
  catalog_ = Catalog(name_, std::move(columns));
}

void ParquetLayout::reading(int leaf, const std::function<void()>& work) const {
  try {
    work();
  } catch (const InputError&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    refuse(leaf, fmt::format("cannot be read: {}", cause_of(error)),
           "if the file is damaged, copy or write it again");
  }
}

void ParquetLayout::refuse(int leaf, std::string_view fault, std::string_view fix) const {
  throw InputError("{}: the column {} {}; {}", name_, in_quotes(file_->leaves()[leaf].name), fault, fix);
}

}  // namespace coppice
