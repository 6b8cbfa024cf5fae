#include "io/hdf5/hdf5_store.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "io/hdf5/hdf5_values.h"
#include "io/hdf5_api/file.h"

namespace coppice {
namespace {

// A column of a wide compound is read with its neighbours, so a long stretch of it is read in steps.
constexpr int64_t max_step_bytes = 16 << 20;

}  // namespace

Hdf5Store::Hdf5Store(const Hdf5Layout& layout, ColumnPlace place)
    : entry_(layout.entries[place.entry]), transposed_(place.transposed) {
  where_ =
      fmt::format("{}, dataset {}", layout.file, in_quotes(entry_.path == "." ? entry_.name : entry_.path));
  entry_.feature_names.reset();
  try {
    if (entry_.form == Hdf5Entry::Form::sparse_rows) {
      matrix_.emplace(hdf5::open_group(layout.group, entry_.path), entry_.shape[1]);
    } else {
      array_.emplace(hdf5::open_dataset(layout.group, entry_.path));
    }
  } catch (const hdf5::Error& error) {
    throw InputError("{}: {}", where_, error.what());
  }
}

size_t Hdf5Store::add_as_ticks(size_t field) {
  if (entry_.fields[field].ticks_per_day == 1) return field;
  Hdf5Field ticks = entry_.fields[field];
  ticks.ticks_per_day = 1;
  ticks.kind = CellKind::int64;
  entry_.fields.push_back(std::move(ticks));
  return entry_.fields.size() - 1;
}

int64_t Hdf5Store::columns() const {
  return matrix_ ? entry_.shape[1] : stored_width() * (is_plain() ? 1 : 8);
}

Hdf5Store::Costs Hdf5Store::costs() const {
  if (matrix_) return {.block_rows = matrix_->block_rows()};
  const auto bytes = static_cast<int64_t>(array_->element().bytes);
  const Extent chunk = array_->chunk();
  return {stored_width() * bytes, chunk[transposed_ ? 1 : 0], chunk[0] * chunk[1] * bytes};
}

Box Hdf5Store::box(RowRange rows, int64_t first_index, int64_t width) const {
  if (transposed_) return {{first_index, rows.begin}, {width, rows.size()}};
  return {{rows.begin, first_index}, {rows.size(), width}};
}

void Hdf5Store::refuse_damaged(const hdf5::Error& error) const {
  throw InputError("{}: {}; the file is damaged or unfinished, so copy or write it again", where_,
                   error.what());
}

void Hdf5Store::read(RowRange rows, int64_t first_index, int64_t width, StoredBlock& to,
                     ReadBuffers& buffers) const {
  to.rows = rows.size();
  to.first_index = first_index;
  to.width = width;
  try {
    if (matrix_) return matrix_->read(rows, to.sparse, buffers);
    to.bytes.resize(std::max<size_t>(to.bytes.size(), rows.size() * width * array_->element().bytes));
    array_->read(box(rows, first_index, width), to.bytes.data(), buffers);
  } catch (const hdf5::Error& error) {
    refuse_damaged(error);
  }
}

void Hdf5Store::read(RowRange rows, StoredBlock& to, ReadBuffers& buffers) const {
  read(rows, 0, matrix_ ? columns() : stored_width(), to, buffers);
}

bool Hdf5Store::is_in_blocks(size_t field) const {
  return entry_.fields[field].is_stored_as_numbers() || entry_.fields[field].text_bytes > 0;
}

Cells Hdf5Store::read_cells(ColumnPlace place, RowRange rows, ReadBuffers& buffers) const {
  const Hdf5Field& wanted = field(place.field);
  Cells all{.kind = wanted.kind};
  if (!is_in_blocks(place.field)) {
    try {
      all.texts = array_->read_texts(box(rows, place.index, 1), wanted.member);
    } catch (const hdf5::Error& error) {
      refuse_damaged(error);
    }
    return all;
  }
  const int64_t step = matrix_ ? matrix_->block_rows()
                               : divide_up(max_step_bytes, static_cast<int64_t>(array_->element().bytes));
  StoredBlock block;
  for (int64_t begin = rows.begin; begin < rows.end; begin += step) {
    const RowRange part{begin, std::min(rows.end, begin + step)};
    read(part, is_plain() ? place.index : place.index / 8, 1, block, buffers);
    all.append(cells(block, place));
  }
  return all;
}

size_t Hdf5Store::index_stride(const StoredBlock& block) const {
  return array_->element().bytes * (transposed_ ? block.rows : 1);
}

StoredNumbers Hdf5Store::column(const StoredBlock& block, ColumnPlace place) const {
  const Hdf5Field& wanted = field(place.field);
  return {wanted.type,
          block.bytes.data() + (place.index - block.first_index) * index_stride(block) + wanted.offset,
          array_->element().bytes * (transposed_ ? 1 : block.width), static_cast<size_t>(block.rows)};
}

BitRows Hdf5Store::bits(const StoredBlock& block) const {
  return {block.bytes.data(), transposed_ ? 1 : block.width, transposed_ ? block.rows : 1, block.width};
}

void Hdf5Store::gather(const StoredBlock& block, RowRange rows, FeatureOfColumn feature_of,
                       SparseRows& to) const {
  if (matrix_) return block.sparse.gather(rows, feature_of, to);
  bits(block).gather(rows, feature_of, to);
}

Cells Hdf5Store::cells(const StoredBlock& block, ColumnPlace place) const {
  if (is_plain()) return decode_cells(field(place.field), column(block, place));
  if (!matrix_) return bits(block).column(block.rows, place.index - 8 * block.first_index);
  Cells found = block.sparse.column(place.index);
  found.kind = field(0).kind;
  return found;
}

}  // namespace coppice
