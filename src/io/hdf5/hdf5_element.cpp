#include "io/hdf5/hdf5_element.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <optional>

#include "base/text.h"
#include "io/source/data_limits.h"

namespace coppice {
namespace {

using hdf5::check;
using hdf5::Handle;

constexpr std::string_view action = "read a dataset's type";

std::string member_name(const Handle& type, unsigned member) {
  const std::unique_ptr<char, decltype(&H5free_memory)> name(H5Tget_member_name(type.id(), member),
                                                             H5free_memory);
  if (!name) hdf5::fail(action);
  return name.get();
}

unsigned member_count(const Handle& type) {
  return static_cast<unsigned>(check(H5Tget_nmembers(type.id()), action));
}

std::optional<NumberType> usual_integer(hid_t type, bool is_signed) {
  using enum NumberType;
  const size_t bytes = H5Tget_size(type);
  if (H5Tget_precision(type) != 8 * bytes) return std::nullopt;
  for (const NumberType candidate :
       is_signed ? std::array{i8, i16, i32, i64} : std::array{u8, u16, u32, u64}) {
    if (bytes_of(candidate) == bytes) return candidate;
  }
  return std::nullopt;
}

std::optional<NumberType> usual_float(hid_t type) {
  const auto equals = [&](hid_t other) { return check(H5Tequal(type, other), action) > 0; };
  if (equals(H5T_IEEE_F32LE) || equals(H5T_IEEE_F32BE)) return NumberType::f32;
  if (equals(H5T_IEEE_F64LE) || equals(H5T_IEEE_F64BE)) return NumberType::f64;
  std::array<size_t, 5> bits{};  // sign's place, exponent's place and width, mantissa's place and width
  check(H5Tget_fields(type, bits.data(), &bits[1], &bits[2], &bits[3], &bits[4]), action);
  const bool is_half =
      H5Tget_size(type) == 2 && H5Tget_ebias(type) == 15 && bits == std::array<size_t, 5>{15, 10, 5, 0, 10};
  return is_half ? std::optional(NumberType::f16) : std::nullopt;
}

template <size_t Bytes>
void reverse_each(std::byte* first, size_t stride, size_t count) {
  for (size_t i = 0; i < count; ++i) std::reverse(first + i * stride, first + i * stride + Bytes);
}

void make_native(const Hdf5Field& field, std::byte* first, size_t stride, size_t count) {
  if (!field.foreign_byte_order) return;
  const size_t bytes = bytes_of(field.type);
  if (bytes == 2) reverse_each<2>(first, stride, count);
  if (bytes == 4) reverse_each<4>(first, stride, count);
  if (bytes == 8) reverse_each<8>(first, stride, count);
}

Hdf5Field number_field(NumberType type, hid_t stored) {
  const H5T_order_t foreign = std::endian::native == std::endian::little ? H5T_ORDER_BE : H5T_ORDER_LE;
  return {.kind = cell_kind_of(type),
          .type = type,
          .foreign_byte_order = check(H5Tget_order(stored), action) == foreign};
}

Hdf5Field unreadable(std::string what) {
  return {.content = CatalogColumn::Content::unreadable, .problem = std::move(what)};
}

Hdf5Field enum_field(const Handle& type) {
  const Handle base(H5Tget_super(type.id()), action);
  const auto integer = usual_integer(base.id(), H5Tget_sign(base.id()) == H5T_SGN_2);
  if (!integer) return unreadable("an enumeration over an unusual integer type");
  Hdf5Field field = number_field(*integer, base.id());
  for (unsigned member = 0; member < member_count(type); ++member) {
    std::array<std::byte, sizeof(int64_t)> value{};
    check(H5Tget_member_value(type.id(), member, value.data()), action);
    make_native(field, value.data(), 0, 1);
    field.enum_names[to_cells({field.type, value.data(), 0, 1}).integers[0]] = member_name(type, member);
  }
  const auto is_named = [&](int64_t value, std::string_view name) {
    return field.enum_names.contains(value) && lower_case(field.enum_names.at(value)) == name;
  };
  const bool is_boolean = field.enum_names.size() == 2 && is_named(0, "false") && is_named(1, "true");
  field.kind = is_boolean ? CellKind::boolean : CellKind::text;
  if (!is_boolean) field.content = CatalogColumn::Content::text;
  return field;
}

struct Member {
  Hdf5Field field;
  Handle memory_type;  // for numbers and text of a fixed length
  bool as_stored = true;
  size_t count = 1;  // of an array
};

// For the rare types, such as long double or a 24-bit integer, which HDF5 is left to convert.
Member converted(NumberType type, hid_t native) {
  return {number_field(type, native), Handle(H5Tcopy(native), action), false};
}

Member member_of(Handle type) {
  const hid_t id = type.id();
  switch (check(H5Tget_class(id), action)) {
    case H5T_INTEGER:
      if (const auto usual = usual_integer(id, H5Tget_sign(id) == H5T_SGN_2)) {
        return {number_field(*usual, id), std::move(type)};
      }
      return converted(NumberType::i64, H5T_NATIVE_INT64);
    case H5T_FLOAT:
      if (const auto usual = usual_float(id)) return {number_field(*usual, id), std::move(type)};
      return converted(NumberType::f64, H5T_NATIVE_DOUBLE);
    case H5T_BITFIELD:
      if (const auto usual = usual_integer(id, false)) {
        Hdf5Field field = number_field(*usual, id);
        if (field.type == NumberType::u8) field.kind = CellKind::boolean;  // as PyTables stores them
        return {field, std::move(type)};
      }
      return converted(NumberType::u64, H5T_NATIVE_B64);
    case H5T_ENUM:
      return {enum_field(type), std::move(type)};
    case H5T_STRING:
      if (check(H5Tis_variable_str(id), action) > 0)
        return {{.content = CatalogColumn::Content::text}, {}, false};
      return {{.content = CatalogColumn::Content::text,
               .text_bytes = H5Tget_size(id),
               .space_padded = check(H5Tget_strpad(id), action) == H5T_STR_SPACEPAD},
              std::move(type)};
    case H5T_ARRAY:
    case H5T_VLEN:
      return {unreadable("a list in each row"), {}, false};
    case H5T_COMPOUND:
      return {unreadable("a compound within a compound"), {}, false};
    default:
      return {unreadable("neither numbers nor text"), {}, false};
  }
}

// An array within a compound is one field for each index.
Member compound_member(Handle type) {
  if (H5Tget_class(type.id()) != H5T_ARRAY || H5Tget_array_ndims(type.id()) != 1)
    return member_of(std::move(type));
  hsize_t count = 0;
  check(H5Tget_array_dims2(type.id(), &count), action);
  Member item = member_of(Handle(H5Tget_super(type.id()), action));
  if (!item.as_stored || item.field.content == CatalogColumn::Content::unreadable ||
      count > max_feature_count) {
    return member_of(std::move(type));
  }
  return {std::move(item.field), std::move(type), true, count};
}

// For a compound that cannot be read as it is stored: one of the members that can.
Handle packed_type(std::vector<Member>& members, size_t& bytes) {
  bytes = 0;
  for (Member& member : members) {
    if (!member.memory_type) continue;
    member.field.offset = bytes;
    bytes += H5Tget_size(member.memory_type.id());
  }
  Handle packed(H5Tcreate(H5T_COMPOUND, std::max<size_t>(bytes, 1)), action);
  for (const Member& member : members) {
    if (!member.memory_type) continue;
    check(H5Tinsert(packed.id(), member.field.member.c_str(), member.field.offset, member.memory_type.id()),
          action);
  }
  return packed;
}

Hdf5Element compound_element(Handle type) {
  Hdf5Element element{.is_compound = true, .bytes = H5Tget_size(type.id())};
  std::vector<Member> members;
  for (unsigned index = 0; index < member_count(type); ++index) {
    Member& member =
        members.emplace_back(compound_member(Handle(H5Tget_member_type(type.id(), index), action)));
    member.field.member = member_name(type, index);
    member.field.offset = H5Tget_member_offset(type.id(), index);
    element.as_stored = element.as_stored && member.as_stored;
  }
  element.memory_type = element.as_stored ? std::move(type) : packed_type(members, element.bytes);

  for (const Member& member : members) {
    const bool is_read = member.field.is_stored_as_numbers() || member.field.text_bytes > 0;
    if (is_read && member.field.offset + member.count * member.field.bytes() > element.bytes) {
      throw hdf5::Error("cannot read a dataset's type: a field lies outside its compound");
    }
    for (size_t index = 0; index < member.count; ++index) {
      Hdf5Field& field = element.fields.emplace_back(member.field);
      field.name = member.count == 1 ? field.member : fmt::format("{}_{}", field.member, index);
      field.offset += index * field.bytes();
    }
  }
  if (element.fields.empty()) throw hdf5::Error("cannot read a dataset's type: a compound has no fields");
  return element;
}

}  // namespace

void Hdf5Element::to_native_byte_order(std::byte* elements, size_t count) const {
  for (const Hdf5Field& field : fields) make_native(field, elements + field.offset, bytes, count);
}

Hdf5Element element_of(const Handle& dataset) {
  const hdf5::Lock lock;
  Handle type(H5Dget_type(dataset.id()), action);
  if (H5Tget_class(type.id()) == H5T_COMPOUND) return compound_element(std::move(type));
  Member member = member_of(std::move(type));
  return {.fields = {member.field},
          .as_stored = member.as_stored,
          .memory_type = std::move(member.memory_type),
          .bytes = member.field.bytes()};
}

}  // namespace coppice
