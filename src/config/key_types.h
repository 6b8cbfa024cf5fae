// The kinds of value that a job's keys take: how each is read, written and described.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "config/field.h"
#include "config/job.h"
#include "config/json_shape.h"

namespace coppice::key_types {

template <class T>
struct KeyType {
  std::string accepts;
  std::function<T(const Field&)> read;
  std::function<Value(const T&)> write;
  std::string shape = json_shape::any_scalar;
};

template <class T>
KeyType<std::optional<T>> or_null(const KeyType<T>& type) {
  return {type.accepts,
          [read = type.read](const Field& field) {
            return field.is_null() ? std::nullopt : std::optional(read(field));
          },
          [write = type.write](const std::optional<T>& value) { return value ? write(*value) : Value{}; },
          type.shape};
}

template <class T>
KeyType<std::vector<T>> list_of(const KeyType<T>& type) {
  return {type.accepts + ", or a list of them",
          [read = type.read](const Field& field) {
            std::vector<T> values;
            if (field.is_null()) return values;
            for (const Field& item : field.items()) values.push_back(read(item));
            return values;
          },
          [write = type.write](const std::vector<T>& values) {
            Value list{.kind = values.empty() ? Value::Kind::null : Value::Kind::list};
            for (const T& value : values) list.items.push_back(write(value));
            return list;
          },
          json_shape::one_or_list(type.shape)};
}

template <class Integer>
KeyType<Integer> whole(Range range) {
  return {range.text("a whole number"),
          [=](const Field& field) { return static_cast<Integer>(field.whole(range)); },
          [](Integer value) { return plain_scalar(std::to_string(value)); }, json_shape::whole(range)};
}

// `names` are in the order of the enumeration.
template <class Enum>
KeyType<Enum> choice(std::span<const std::string_view> names, const Names& unbuilt = {}) {
  return {listed(names), [=](const Field& field) { return static_cast<Enum>(field.choice(names, unbuilt)); },
          [=](Enum value) { return text_scalar(names[static_cast<std::size_t>(value)]); },
          json_shape::one_of(names)};
}

KeyType<std::string> text(std::string accepts);
KeyType<bool> flag();
KeyType<double> number(Range range);
KeyType<std::int64_t> byte_size();
KeyType<double> duration();  // in seconds
KeyType<std::vector<std::string>> feature_names();
KeyType<std::vector<double>> missing_values();
KeyType<TeamSize> team_size();
KeyType<std::optional<TableFormat>> predictions_format();

KeyType<char> separator();
KeyType<char> decimal_mark();
KeyType<std::string> encoding();
KeyType<std::optional<std::vector<std::string>>> missing_words();
KeyType<std::vector<ColumnType>> column_types();

}  // namespace coppice::key_types
