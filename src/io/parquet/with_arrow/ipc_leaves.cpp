#include "io/parquet/with_arrow/ipc_leaves.h"

#include <arrow/extension_type.h>
#include <arrow/memory_pool.h>
#include <arrow/util/ubsan.h>
#include <parquet/exception.h>

#include <algorithm>
#include <numeric>
#include <optional>

#include "io/parquet/with_arrow/arrow_schema.h"

namespace coppice {
namespace {

using ArrayPointer = std::shared_ptr<arrow::Array>;
using Meaning = ParquetLeaf::Meaning;
using Stored = ParquetLeaf::Stored;
using Type = arrow::Type;

// Definition levels. Below an element's are those of empty and null lists, which never come.
constexpr int16_t element_level = 2;
constexpr int16_t item_level = 3;

const arrow::DataType& storage_of(const arrow::DataType& type) {
  return type.id() == Type::EXTENSION ? *static_cast<const arrow::ExtensionType&>(type).storage_type() : type;
}

ArrayPointer storage_of(const ArrayPointer& array) {
  return array->type_id() == Type::EXTENSION ? static_cast<const arrow::ExtensionArray&>(*array).storage()
                                             : array;
}

template <class Work>
auto with_lists(const arrow::Array& lists, const Work& work) {
  if (lists.type_id() == Type::LIST) return work(static_cast<const arrow::ListArray&>(lists));
  if (lists.type_id() == Type::LARGE_LIST) return work(static_cast<const arrow::LargeListArray&>(lists));
  return work(static_cast<const arrow::FixedSizeListArray&>(lists));
}

// Where a row's elements begin. The row may be the one past the last.
int64_t start_of(const arrow::Array& lists, int64_t row) {
  return with_lists(lists, [&](const auto& typed) -> int64_t { return typed.value_offset(row); });
}

ArrayPointer read_leaf(const IpcFile& file, int piece, const IpcLeaf& leaf, arrow::MemoryPool* pool) {
  ArrayPointer array = storage_of(file.read(piece, leaf.field, pool));
  for (const int child : leaf.children) {
    PARQUET_ASSIGN_OR_THROW(array,
                            static_cast<const arrow::StructArray&>(*array).GetFlattenedField(child, pool));
    array = storage_of(array);
  }
  return array;
}

// That of the first lists, or none if those differ. Later ones are checked as they are read.
std::optional<int64_t> list_width(const IpcFile& file, const IpcLeaf& leaf) {
  constexpr int64_t elements_to_check = 1 << 14;
  std::optional<int64_t> width;
  int64_t checked = 0;
  for (int piece = 0; piece + 1 < std::ssize(file.piece_starts()) && checked < elements_to_check; ++piece) {
    const ArrayPointer lists = read_leaf(file, piece, leaf, arrow::system_memory_pool());
    for (int64_t row = 0; row < lists->length(); ++row) {
      if (lists->IsNull(row)) continue;
      const int64_t length = start_of(*lists, row + 1) - start_of(*lists, row);
      if (length < 0 || length != width.value_or(length)) return std::nullopt;
      width = length;
      checked += length;
    }
    file.release(piece);
  }
  return width.value_or(0);
}

void describe_values(ParquetLeaf& leaf, const arrow::DataType& declared) {
  const arrow::DataType& type = storage_of(declared);
  const Type::type id = type.id();
  leaf.measure = measure_of(type);
  if (id == Type::DICTIONARY) {
    leaf.is_category = true;
    describe_values(leaf, *static_cast<const arrow::DictionaryType&>(type).value_type());
  } else if (id == Type::DATE64) {
    leaf.stored = Stored::int32;
    leaf.meaning = Meaning::time;
    leaf.measure.unit = TimeUnit::day;
  } else if (leaf.measure.quantity != Quantity::number || arrow::is_integer(id)) {
    leaf.integer_bits = type.bit_width();
    leaf.stored = type.bit_width() == 64 ? Stored::int64 : Stored::int32;
    if (!arrow::is_signed_integer(id))
      leaf.meaning = arrow::is_integer(id) ? Meaning::unsigned_integer : Meaning::time;
  } else if (id == Type::FLOAT || id == Type::DOUBLE) {
    leaf.stored = id == Type::FLOAT ? Stored::float32 : Stored::float64;
  } else if (id == Type::BOOL || id == Type::NA) {
    leaf.stored = Stored::boolean;
  } else if (id == Type::HALF_FLOAT) {
    leaf.meaning = Meaning::half;
  } else if (arrow::is_decimal(id) && static_cast<const arrow::DecimalType&>(type).scale() >= 0) {
    leaf.meaning = Meaning::decimal;
    leaf.decimal_scale = static_cast<const arrow::DecimalType&>(type).scale();
  } else if (id == Type::FIXED_SIZE_BINARY) {
    leaf.fixed_bytes = type.byte_width();
    if (declared.ToString().find("arrow.uuid") != std::string::npos) leaf.meaning = Meaning::uuid;
  } else if (arrow::is_string(id) || id == Type::STRING_VIEW) {
    leaf.meaning = Meaning::text;
  } else if (!arrow::is_binary(id) && id != Type::BINARY_VIEW) {
    leaf.problem = id == Type::MAP ? "a map" : "of the Arrow type " + type.ToString();
  }
}

void add_leaves(const IpcFile& file, const arrow::DataType& declared, ParquetLeaf leaf, IpcLeaf place,
                IpcLeaves& leaves) {
  const arrow::DataType& type = storage_of(declared);
  if (type.id() == Type::STRUCT) {
    const std::string prefix = leaf.name + ".";
    place.children.push_back(0);
    for (const auto& child : type.fields()) {
      leaf.name = prefix + child->name();
      add_leaves(file, *child->type(), leaf, place, leaves);
      ++place.children.back();
    }
    return;
  }
  if (!arrow::is_list(type.id())) {
    describe_values(leaf, declared);
  } else if (const Type::type inner = storage_of(*type.field(0)->type()).id(); arrow::is_list(inner)) {
    leaf.problem = "a list of lists";
  } else if (inner == Type::STRUCT) {
    leaf.problem = "a list of structs";
  } else {
    describe_values(leaf, *type.field(0)->type());
    leaf.element_level = element_level;
    const std::optional<int64_t> width = list_width(file, place);
    if (!width) leaf.problem = "a column of lists of different lengths";
    place.width = width.value_or(0);
  }
  leaves.described.push_back(std::move(leaf));
  leaves.places.push_back(std::move(place));
}

template <class To, class From>
const To* gathered(const arrow::Array& values, std::span<const int64_t> positions,
                   std::vector<std::byte>& memory, From divisor = 1) {
  memory.resize(positions.size() * sizeof(To));
  const auto* first = values.data()->GetValues<uint8_t>(1, values.offset() * int64_t{sizeof(From)});
  auto* to = reinterpret_cast<To*>(memory.data());
  std::ranges::transform(positions, to, [&](int64_t position) {
    const auto value = arrow::util::SafeLoadAs<From>(first + position * sizeof(From));
    return static_cast<To>(divisor == 1 ? value : value / divisor);
  });
  return to;
}

template <class Array>
const std::string_view* viewed(const arrow::Array& values, std::span<const int64_t> positions,
                               ParquetBatchMemory& memory) {
  memory.views.resize(positions.size());
  std::ranges::transform(positions, memory.views.begin(), [&](int64_t position) {
    return static_cast<const Array&>(values).GetView(position);
  });
  return memory.views.data();
}

// Parquet keeps half floats as bytes, and decimals as bytes with the highest first.
const std::string_view* as_bytes(const arrow::Array& values, std::span<const int64_t> positions,
                                 ParquetBatchMemory& memory) {
  const int64_t width = values.type()->byte_width();
  const auto* first = values.data()->GetValues<char>(1, values.offset() * width);
  const bool is_reversed = arrow::is_decimal(values.type_id());
  memory.values.resize(is_reversed ? positions.size() * width : 0);
  memory.views.clear();
  for (const int64_t position : positions) {
    std::string_view bytes(first + position * width, width);
    if (is_reversed) {
      char* to = reinterpret_cast<char*>(memory.values.data()) + memory.views.size() * width;
      bytes = {to, std::ranges::reverse_copy(bytes, to).out};
    }
    memory.views.push_back(bytes);
  }
  return memory.views.data();
}

const void* stored_values(const arrow::Array& values, std::span<const int64_t> positions,
                          ParquetBatchMemory& memory) {
  const Type::type id = values.type_id();
  if (id == Type::BOOL || id == Type::NA) {
    memory.values.clear();
    for (const int64_t position : positions)
      memory.values.push_back(std::byte{static_cast<const arrow::BooleanArray&>(values).Value(position)});
    return memory.values.data();
  }
  if (arrow::is_binary_like(id)) return viewed<arrow::BinaryArray>(values, positions, memory);
  if (arrow::is_large_binary_like(id)) return viewed<arrow::LargeBinaryArray>(values, positions, memory);
  if (arrow::is_binary_view_like(id)) return viewed<arrow::BinaryViewArray>(values, positions, memory);
  if (arrow::is_fixed_size_binary(id) || id == Type::HALF_FLOAT) return as_bytes(values, positions, memory);
  // clang-format off
  switch (id) {
    case Type::INT8: return gathered<int32_t, int8_t>(values, positions, memory.values);
    case Type::UINT8: return gathered<int32_t, uint8_t>(values, positions, memory.values);
    case Type::INT16: return gathered<int32_t, int16_t>(values, positions, memory.values);
    case Type::UINT16: return gathered<int32_t, uint16_t>(values, positions, memory.values);
    case Type::DATE64: return gathered<int32_t, int64_t>(values, positions, memory.values, ticks_per_day(TimeUnit::millisecond));
    default: break;
  }
  // clang-format on
  if (values.type()->bit_width() == 32) return gathered<uint32_t, uint32_t>(values, positions, memory.values);
  return gathered<uint64_t, uint64_t>(values, positions, memory.values);
}

}  // namespace

IpcLeaves leaves_of(const IpcFile& file) {
  std::map<std::string, PandasColumn> of_pandas = pandas_columns(file.schema()->metadata().get());
  IpcLeaves leaves;
  for (int field = 0; field < file.schema()->num_fields(); ++field) {
    const std::string& name = file.schema()->field(field)->name();
    const ParquetLeaf leaf{.name = name,
                           .root = name,
                           .is_index = of_pandas[name].is_index,
                           .is_category = of_pandas[name].is_category,
                           .value_level = item_level};
    add_leaves(file, *file.schema()->field(field)->type(), leaf, {field}, leaves);
  }
  return leaves;
}

IpcColumn::IpcColumn(const IpcFile& file, int piece, const IpcLeaf& leaf, arrow::MemoryPool* pool)
    : width_(leaf.width), elements_(read_leaf(file, piece, leaf, pool)) {
  if (arrow::is_list(elements_->type_id())) {
    lists_ = elements_;
    for (int64_t row = 0; row < lists_->length(); ++row) {
      const int64_t length = start_of(*lists_, row + 1) - start_of(*lists_, row);
      if (length < 0 || (length != width_ && lists_->IsValid(row))) throw RaggedLists();
    }
    first_element_ = start_of(*lists_, 0);
    const ArrayPointer all = with_lists(*lists_, [](const auto& typed) { return typed.values(); });
    PARQUET_ASSIGN_OR_THROW(
        elements_, all->SliceSafe(first_element_, start_of(*lists_, lists_->length()) - first_element_));
    elements_ = storage_of(elements_);
  }
  if (elements_->type_id() == Type::DICTIONARY)
    codes_ = std::static_pointer_cast<arrow::DictionaryArray>(elements_);
  PARQUET_THROW_NOT_OK((codes_ ? codes_->indices() : elements_)->ValidateFull());
  values_ = codes_ ? storage_of(codes_->dictionary()) : elements_;
}

int64_t IpcColumn::position_of(int64_t level) const {
  if (lists_) {
    if (lists_->IsNull(level / width_)) return -1;
    level = start_of(*lists_, level / width_) - first_element_ + level % width_;
  }
  if (codes_) {
    if (codes_->indices()->IsNull(level)) return -1;
    level = codes_->GetValueIndex(level);
    if (level < 0 || level >= values_->length())
      throw std::runtime_error("a value lies outside its dictionary");
  }
  return values_->IsNull(level) ? -1 : level;
}

ParquetBatch IpcColumn::read(int64_t first_level, int64_t levels, ParquetBatchMemory& memory) const {
  std::vector<int64_t> positions(levels);
  ParquetBatch batch{.levels = levels};
  if (!codes_ && values_->null_count() == 0 && (!lists_ || lists_->null_count() == 0)) {
    std::iota(positions.begin(), positions.end(), first_level);
  } else {
    positions.clear();
    memory.definitions.resize(levels);
    for (int64_t level = 0; level < levels; ++level) {
      const int64_t position = position_of(first_level + level);
      memory.definitions[level] = position < 0 ? element_level : item_level;
      if (position >= 0) positions.push_back(position);
    }
    batch.definitions = memory.definitions.data();
  }
  if (lists_) {
    memory.repetitions.assign(levels, 1);
    for (int64_t level = (width_ - first_level % width_) % width_; level < levels; level += width_)
      memory.repetitions[level] = 0;
    batch.repetitions = memory.repetitions.data();
  }
  batch.values = {stored_values(*values_, positions, memory), std::ssize(positions)};
  return batch;
}

}  // namespace coppice
