#include "io/convert/table_skeleton.h"

#include <algorithm>
#include <array>
#include <set>

#include "io/hdf5_api/file.h"

namespace coppice {
namespace {

using Form = StoredMember::Form;
using hdf5::check;
using hdf5::Handle;

constexpr std::string_view action = "lay out the table";
constexpr std::array units = {"", "days since 1970-01-01", "days since midnight", "days"};  // by Quantity

Handle number_type(StoredType type) {
  return {H5Tcopy(with_stored_type(type, []<class T>(T /*type*/) { return hdf5::detail::type_of<T>(); })),
          action};
}

Handle enum_type(StoredType base, std::span<const std::string> names) {
  Handle type(H5Tenum_create(number_type(base).id()), action);
  for (size_t code = 0; code < names.size(); ++code) {
    const Bytes value = stored_bytes(base, 1, [&](size_t /*index*/) { return code; });
    check(H5Tenum_insert(type.id(), names[code].c_str(), value.data()), action);
  }
  return type;
}

Handle element_type(const StoredMember& member) {
  if (member.form == Form::booleans)
    return enum_type(member.type, std::array<std::string, 2>{"FALSE", "TRUE"});
  if (member.form == Form::words) return enum_type(member.type, member.names);
  if (member.form != Form::letters && member.form != Form::texts) return number_type(member.type);
  Handle type(H5Tcopy(H5T_C_S1), action);
  check(H5Tset_size(type.id(), member.form == Form::texts ? H5T_VARIABLE : member.width), action);
  if (member.form == Form::letters) check(H5Tset_strpad(type.id(), H5T_STR_NULLPAD), action);
  check(H5Tset_cset(type.id(), H5T_CSET_UTF8), action);
  return type;
}

Handle space_of(const std::vector<int64_t>& shape) {
  const std::vector<hsize_t> sizes(shape.begin(), shape.end());
  return {H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr), action};
}

Handle create_array(const Handle& parent, const std::string& link, const Handle& type,
                    const std::vector<int64_t>& shape) {
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE), action);
  check(H5Pset_obj_track_times(creation.id(), false), action);
  check(H5Pset_alloc_time(creation.id(), H5D_ALLOC_TIME_EARLY), action);
  if (H5Tis_variable_str(type.id()) <= 0) check(H5Pset_fill_time(creation.id(), H5D_FILL_TIME_NEVER), action);
  return {H5Dcreate2(parent.id(), link.c_str(), type.id(), space_of(shape).id(), H5P_DEFAULT, creation.id(),
                     H5P_DEFAULT),
          action};
}

Handle create_sparse(const Handle& file, const std::string& link, int64_t rows, const StoredMember& member) {
  Handle group = hdf5::create_group(file, link);
  create_array(group, "data", number_type(member.type), {member.entries});
  create_array(group, "indices", number_type(member.index_type()), {member.entries});
  create_array(group, "indptr", number_type(StoredType::int64), {rows + 1});
  const std::array shape = {rows, member.width};
  const Handle attribute(
      H5Acreate2(group.id(), "shape", H5T_NATIVE_INT64, space_of({2}).id(), H5P_DEFAULT, H5P_DEFAULT),
      action);
  check(H5Awrite(attribute.id(), H5T_NATIVE_INT64, shape.data()), action);
  return group;
}

Handle create_member(const Handle& file, const std::string& link, int64_t rows, const StoredMember& member) {
  if (member.form == Form::sparse) return create_sparse(file, link, rows, member);
  std::vector<int64_t> shape = {rows};
  if (member.form == Form::matrix) shape.push_back(member.width);
  if (member.form == Form::bits) shape.push_back(member.width / 8);
  if (member.form == Form::left_out) shape.clear();
  return create_array(file, link, element_type(member), shape);
}

void describe_member(const Handle& object, const std::string& link, const StoredMember& member) {
  const auto flag = [&](const char* name, bool is_set) {
    if (is_set) hdf5::write_attribute(object, name, 1);
  };
  if (member.measure.quantity != Quantity::number) {
    hdf5::write_text_attribute(object, "units", units.at(static_cast<size_t>(member.measure.quantity)));
    hdf5::write_attribute(object, "ticks_per_day", ticks_per_day(member.measure.unit));
    flag("has_zone", member.measure.has_zone);
  }
  flag("is_category", member.is_category);
  if (member.missing_value) {
    with_stored_type(member.type, [&]<class T>(T /*type*/) {
      hdf5::write_attribute(object, "missing_value", static_cast<T>(*member.missing_value));
    });
  }
  if (member.form == Form::matrix || member.form == Form::bits || member.form == Form::sparse) {
    if (link != member.name) hdf5::write_text_attribute(object, "dataset_name", member.name);
    if (!member.names.empty()) hdf5::write_texts_attribute(object, "feature_names", member.names);
    flag("unpack_bits", member.form == Form::bits);
    return;
  }
  if (link != member.name) hdf5::write_text_attribute(object, "column_name", member.name);
  const std::string& dataset = member.dataset.empty() ? member.name : member.dataset;
  if (link != dataset) hdf5::write_text_attribute(object, "dataset_name", dataset);
  flag("is_index", member.is_index);
  flag("is_text", member.form == Form::words);
  flag("left_out", member.form == Form::left_out);
}

// The format of HDF5 1.8 checksums its metadata, has no limit on attributes, and can keep the members' order.
Handle create_ordered_file(const std::string& path) {
  const Handle access(H5Pcreate(H5P_FILE_ACCESS), action);
  check(H5Pset_libver_bounds(access.id(), H5F_LIBVER_V18, H5F_LIBVER_V18), action);
  const Handle creation(H5Pcreate(H5P_FILE_CREATE), action);
  check(H5Pset_obj_track_times(creation.id(), false), action);
  check(H5Pset_link_creation_order(creation.id(), H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED), action);
  return {H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation.id(), access.id()), "create the file"};
}

}  // namespace

std::vector<std::string> member_links(std::span<const StoredMember> members) {
  constexpr size_t longest = 1024;
  std::vector<std::string> links;
  std::set<std::string> taken = {"", "."};
  for (const StoredMember& member : members) {
    std::string link = member.name.substr(0, longest);
    std::ranges::replace_if(link, [](char letter) { return letter == '/' || letter == '\0'; }, '_');
    while (!taken.insert(link).second) link += '_';
    links.push_back(std::move(link));
  }
  return links;
}

void write_table_skeleton(const std::string& path, int64_t rows, std::span<const StoredMember> members) {
  const hdf5::Lock lock;
  Handle file = create_ordered_file(path);
  hdf5::write_attribute(file, stored_version_attribute, stored_table_version);
  const std::vector<std::string> links = member_links(members);
  for (size_t member = 0; member < members.size(); ++member) {
    describe_member(create_member(file, links[member], rows, members[member]), links[member],
                    members[member]);
  }
  file.close();
}

}  // namespace coppice
