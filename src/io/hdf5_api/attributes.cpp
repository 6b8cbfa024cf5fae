#include "io/hdf5_api/attributes.h"

#include "io/hdf5_api/file.h"

namespace coppice::hdf5 {
namespace {

struct Found {
  Handle attribute;
  H5T_class_t type_class = H5T_NO_CLASS;
  hssize_t size = 0;
};

Found find(const Handle& object, const std::string& name) {
  if (!has_attribute(object, name)) return {};
  const std::string action = "read the attribute " + name;
  Handle attribute(H5Aopen(object.id(), name.c_str(), H5P_DEFAULT), action);
  const Handle type(H5Aget_type(attribute.id()), action);
  const Handle space(H5Aget_space(attribute.id()), action);
  return {std::move(attribute), H5Tget_class(type.id()),
          check(H5Sget_simple_extent_npoints(space.id()), action)};
}

}  // namespace

std::optional<std::string> find_text(const Handle& object, const std::string& name) {
  const Lock lock;
  const Found found = find(object, name);
  if (found.type_class != H5T_STRING || found.size != 1) return std::nullopt;
  return read_text_attribute(object, name);
}

template <class Number>
std::vector<Number> find_numbers(const Handle& object, const std::string& name) {
  const Lock lock;
  const Found found = find(object, name);
  if (found.size == 0 || (found.type_class != H5T_INTEGER && found.type_class != H5T_FLOAT)) return {};
  std::vector<Number> numbers(found.size);
  check(H5Aread(found.attribute.id(), detail::type_of<Number>(), numbers.data()),
        "read the attribute " + name);
  return numbers;
}

template std::vector<int64_t> find_numbers(const Handle&, const std::string&);
template std::vector<uint64_t> find_numbers(const Handle&, const std::string&);
template std::vector<double> find_numbers(const Handle&, const std::string&);

}  // namespace coppice::hdf5
