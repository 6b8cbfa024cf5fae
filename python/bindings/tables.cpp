// Arrays and Arrow streams as tables of the engine. A column keeps its array alive.
#include "base/error.h"
#include "bindings.h"
#include "io/memory/arrow_stream.h"
#include "io/memory/memory_table.h"

namespace coppice {
namespace {

using Vector = nb::ndarray<nb::ro, nb::ndim<1>, nb::device::cpu>;
using Matrix = nb::ndarray<nb::ro, nb::ndim<2>, nb::device::cpu>;
using Flags = nb::ndarray<const bool, nb::ndim<1>, nb::device::cpu>;
using Code = nb::dlpack::dtype_code;

bool holds(nb::dlpack::dtype type, Code code) { return type.code == static_cast<uint8_t>(code); }

NumberType number_type_of(nb::dlpack::dtype type) {
  const int size_step = std::bit_width(type.bits / 8U) - 1;
  if (holds(type, Code::Float) && size_step >= 1 && size_step <= 3)
    return static_cast<NumberType>(static_cast<int>(NumberType::f16) + size_step - 1);
  if (holds(type, Code::Int) || holds(type, Code::UInt) || holds(type, Code::Bool))
    return static_cast<NumberType>(2 * size_step + (holds(type, Code::Int) ? 1 : 0));
  throw nb::type_error("the array holds neither whole nor real numbers of up to 64 bits");
}

// Along the first axis, from the element at `offset`.
StoredNumbers numbers_in(const auto& array, int64_t offset = 0) {
  const auto* first = static_cast<const std::byte*>(array.data());
  return {number_type_of(array.dtype()), first + offset * array.itemsize(),
          array.stride(0) * array.itemsize(), array.shape(0)};
}

MemoryColumn column_in(std::string name, const auto& array, int64_t offset = 0) {
  MemoryColumn column = number_column(std::move(name), numbers_in(array, offset));
  column.read = [read = std::move(column.read), array](RowRange rows) { return read(rows); };
  return holds(array.dtype(), Code::Bool) ? as_booleans(std::move(column)) : column;
}

MemoryColumn make_column(std::string name, const Vector& values, const std::optional<Flags>& nulls,
                         std::optional<std::vector<std::string>> words, std::optional<Measure> measure,
                         bool is_category) {
  MemoryColumn column = column_in(std::move(name), values);
  if (nulls && nulls->size() != values.size())
    throw InputError("{} and its nulls differ in length", column.name);
  if (nulls) column = with_nulls(std::move(column), [flags = *nulls](int64_t row) { return flags(row); });
  if (words) column = looked_up(std::move(column), {.kind = CellKind::text, .texts = std::move(*words)});
  if (measure) column = as_times(std::move(column), *measure);
  column.is_category = is_category;
  return column;
}

MemoryTable dense_table(const Matrix& values) {
  MemoryTable table;
  for (int64_t column = 0; std::cmp_less(column, values.shape(1)); ++column)
    table.columns.push_back(column_in("", values, column * values.stride(1)));
  return table;
}

MemoryTable sparse_table(const Vector& row_starts, const Vector& columns, const Vector& values,
                         int64_t width) {
  const auto* matrix =
      new SparseMatrix{numbers_in(row_starts), numbers_in(columns), numbers_in(values), width};
  MemoryTable table{
      .sparse = {matrix, [row_starts, columns, values](const SparseMatrix* own) { delete own; }}};
  for (int64_t column = 0; column < width; ++column)
    table.columns.push_back(table.sparse->column("", column));
  return table;
}

// Without names, columns are numbered as those of an HDF5 dataset X are.
void name_columns(MemoryTable& table, const std::optional<std::vector<std::string>>& names) {
  for (size_t index = 0; index < table.columns.size(); ++index) {
    table.columns[index].name = names ? names->at(index) : fmt::format("X_{}", index);
    table.columns[index].is_numbered = !names;
  }
}

}  // namespace

void bind_tables(nb::module_& module) {
  using namespace nb::literals;
  nb::enum_<Quantity>(module, "Quantity").value("date", Quantity::date).value("duration", Quantity::duration);
  nb::enum_<TimeUnit>(module, "TimeUnit")
      .value("D", TimeUnit::day)
      .value("s", TimeUnit::second)
      .value("ms", TimeUnit::millisecond)
      .value("us", TimeUnit::microsecond)
      .value("ns", TimeUnit::nanosecond);
  nb::class_<Measure>(module, "Measure").def(nb::init<Quantity, TimeUnit>());

  nb::class_<MemoryColumn>(module, "Column")
      .def(nb::new_(&make_column), "name"_a, "values"_a, "nulls"_a.none(), "words"_a.none(),
           "measure"_a.none(), "is_category"_a)
      .def_ro("name", &MemoryColumn::name)
      .def_ro("rows", &MemoryColumn::rows)
      .def_ro("is_category", &MemoryColumn::is_category);
  module.def("arrow_columns",
             [](const nb::capsule& stream) { return arrow_columns(stream.data("arrow_array_stream")); });

  nb::class_<MemoryTable>(module, "Table")
      .def(nb::init<std::vector<MemoryColumn>>())
      .def_static("dense", &dense_table)
      .def_static("sparse", &sparse_table)
      .def("name_columns", &name_columns, "names"_a.none())
      .def("append", [](MemoryTable& table, const MemoryColumn& column) { table.columns.push_back(column); });
}

}  // namespace coppice
