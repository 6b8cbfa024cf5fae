#include "data/row_columns.h"

#include <algorithm>

namespace coppice {
namespace {

// Calls visit with each vector of `first`, and its twins in the others.
template <class Visit, class First, class... Others>
void for_each_vector(const Visit& visit, First& first, Others&... others) {
  for (size_t i = 0; i < first.labels.size(); ++i) visit(first.labels[i], others.labels[i]...);
  visit(first.weights, others.weights...);
  visit(first.subsets, others.subsets...);
  visit(first.groups, others.groups...);
  visit(first.times, others.times...);
  visit(first.fold_numbers, others.fold_numbers...);
  for (size_t i = 0; i < first.kept.size(); ++i) {
    visit(first.kept[i].integers, others.kept[i].integers...);
    visit(first.kept[i].reals, others.kept[i].reals...);
    visit(first.kept[i].texts, others.kept[i].texts...);
    visit(first.kept[i].absent, others.kept[i].absent...);
  }
}

RowColumns without_rows(size_t labels, size_t kept) {
  return {.labels = std::vector<std::vector<float>>(labels), .kept = std::vector<Cells>(kept)};
}

template <Plain T>
void put_values(ByteWriter& writer, const std::vector<T>& values) {
  writer.put_all(values);
}

void put_values(ByteWriter& writer, const std::vector<std::string>& texts) {
  writer.put(texts.size());
  for (const std::string& text : texts) writer.put_text(text);
}

template <Plain T>
void get_values(ByteReader& reader, std::vector<T>& values) {
  values = reader.get_all<T>();
}

void get_values(ByteReader& reader, std::vector<std::string>& texts) {
  texts.resize(reader.get<size_t>());
  for (std::string& text : texts) text = reader.get_text();
}

}  // namespace

RowColumns RowColumns::slice(int64_t first, int64_t count) const {
  RowColumns part = without_rows(labels.size(), kept.size());
  const auto copy = [&](const auto& from, auto& to) {
    if (!from.empty()) to.assign(from.begin() + first, from.begin() + first + count);
  };
  for_each_vector(copy, *this, part);
  return part;
}

void RowColumns::place(int64_t first, RowColumns rows) {
  const auto move = [&](auto& from, auto& to) {
    if (!from.empty()) std::move(from.begin(), from.end(), to.begin() + first);
  };
  for_each_vector(move, rows, *this);
}

void RowColumns::pack(ByteWriter& writer) const {
  writer.put(labels.size());
  writer.put(kept.size());
  for_each_vector([&](const auto& values) { put_values(writer, values); }, *this);
}

RowColumns RowColumns::unpack(ByteReader& reader) {
  const auto label_count = reader.get<size_t>();
  RowColumns rows = without_rows(label_count, reader.get<size_t>());
  for_each_vector([&](auto& values) { get_values(reader, values); }, rows);
  return rows;
}

Cells converted(Cells cells, CellKind kind) {
  Cells result{.kind = kind};
  if (kind == CellKind::text && cells.kind != kind) {
    for (size_t row = 0; row < cells.size(); ++row) result.texts.push_back(cells.spell(row));
  } else {
    result.append(std::move(cells));
    result.absent.resize(result.integers.size());
  }
  return result;
}

}  // namespace coppice
