#include "data/labels.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "comm/bytes.h"
#include "kernels/api/random.h"
#include "source/catalog.h"
#include "source/data_limits.h"

namespace coppice {
namespace {

constexpr int64_t rows_per_read = 1 << 16;
constexpr float no_label = std::numeric_limits<float>::quiet_NaN();

bool is_missing(const Cells& cells, size_t row, std::span<const double> missing) {
  if (cells.kind == CellKind::text) return cells.texts[row].empty();
  const double value = cells.number(row);
  if (!cells.holds_reals()) return std::ranges::find(missing, value) != missing.end();
  const auto means_it = [&](double number) {
    return static_cast<float>(number) == static_cast<float>(value);
  };
  return std::isnan(value) || std::ranges::any_of(missing, means_it);
}

// Equal numbers are spelt alike whatever their type, so files may differ in it.
std::string class_spelling(const Cells& cells, size_t row, bool as_boolean) {
  if (cells.kind == CellKind::text) return cells.texts[row];
  const double value = cells.number(row);
  if (value == 0) return as_boolean ? "false" : "0";
  if (value == 1) return as_boolean ? "true" : "1";
  if (!cells.holds_reals()) return cells.spell(row);
  if (value == std::trunc(value)) return fmt::format("{:.0f}", value);
  const auto narrow = static_cast<float>(value);
  return narrow == value ? number_text(narrow) : number_text(value);
}

void check_finite(float label, const Share& share, int64_t global_row, const std::string& column) {
  if (!std::isinf(label)) return;
  throw InputError("the label {} is infinite, or too large for float32, in {}; use NaN for a row without one",
                   in_quotes(column), share.table->locate(global_row));
}

// Numbers the distinct labels of one table in the order that it meets them.
class LabelNumbers {
 public:
  static constexpr int none = -1;

  LabelNumbers(const std::vector<std::string>& known, std::span<const double> missing, bool as_booleans)
      : missing_(missing), as_booleans_(as_booleans) {
    for (const std::string& spelling : known) number_of(spelling);
  }

  const std::vector<std::string>& spellings() const { return spellings_; }

  int number_of(const Cells& cells, size_t row) {
    if (cells.kind == CellKind::text) return cells.texts[row].empty() ? none : number_of(cells.texts[row]);
    const auto bits =
        cells.holds_reals() ? bits_as<uint64_t>(cells.reals[row]) : bits_as<uint64_t>(cells.integers[row]);
    Recent& recent = recent_[mix64(bits) % recent_size];
    if (recent.bits != bits || !recent.used) {
      const bool absent = is_missing(cells, row, missing_);
      recent = {bits, absent ? none : number_of(class_spelling(cells, row, as_booleans_)), true};
    }
    return recent.number;
  }

 private:
  static constexpr size_t recent_size = 1 << 13;

  // Spelling a number is slow, so it is done about once for each.
  struct Recent {
    uint64_t bits = 0;
    int number = none;
    bool used = false;
  };

  int number_of(const std::string& spelling) {
    const auto [entry, is_new] = numbers_.try_emplace(spelling, static_cast<int>(spellings_.size()));
    if (is_new) spellings_.push_back(spelling);
    return entry->second;
  }

  std::span<const double> missing_;
  bool as_booleans_;
  std::vector<std::string> spellings_;
  std::unordered_map<std::string, int> numbers_;
  std::vector<Recent> recent_ = std::vector<Recent>(recent_size);
};

std::vector<std::string> local_spellings(const Share& train, const DataSpec& data) {
  LabelNumbers numbers({}, data.missing, train.table->kind(label_column) == CellKind::boolean);
  for (const RowRange block : train.table->blocks(train.rows, rows_per_read)) {
    const Cells cells = train.table->read_cells(label_column, block);
    for (int64_t row = 0; row < block.size(); ++row) {
      if (numbers.number_of(cells, row) == LabelNumbers::none) continue;
      if (numbers.spellings().size() > max_class_count) return numbers.spellings();
      if (cells.holds_reals())
        check_finite(static_cast<float>(cells.reals[row]), train, block.begin + row, data.label);
    }
  }
  return numbers.spellings();
}

TargetRounding read_targets(const Share& share, const Schema& schema, std::span<float> labels) {
  if (share.table->kind(label_column) == CellKind::text) {
    throw InputError("the label {} is text in {}, but numbers in data.train; give it one type",
                     in_quotes(schema.label_name), share.table->locate(0));
  }
  TargetRounding rounding;
  for (const RowRange block : share.table->blocks(share.rows, rows_per_read)) {
    const Cells cells = share.table->read_cells(label_column, block);
    float* out = &labels[share.local_row(block.begin)];
    for (int64_t row = 0; row < block.size(); ++row) {
      out[row] =
          is_missing(cells, row, schema.missing) ? no_label : static_cast<float>(cells.number(row)) + 0.0F;
      check_finite(out[row], share, block.begin + row, schema.label_name);
      const double exact = cells.number(row);
      if (!std::isnan(out[row])) rounding.include({exact, exact, std::abs(exact - out[row])});
    }
  }
  return rounding;
}

void read_classes(const Share& share, const Schema& schema, bool as_booleans, std::span<float> labels) {
  LabelNumbers numbers(schema.classes, schema.missing, as_booleans);
  for (const RowRange block : share.table->blocks(share.rows, rows_per_read)) {
    const Cells cells = share.table->read_cells(label_column, block);
    float* out = &labels[share.local_row(block.begin)];
    for (int64_t row = 0; row < block.size(); ++row) {
      const int number = numbers.number_of(cells, row);
      if (number >= std::ssize(schema.classes)) {
        throw InputError(
            "the label {} is {} in {}, but the classes of data.train are {}; take such rows out, or "
            "add the class to the training rows",
            in_quotes(schema.label_name), in_quotes(numbers.spellings().back()),
            share.table->locate(block.begin + row), some_names(schema.classes));
      }
      out[row] = number == LabelNumbers::none ? no_label : static_cast<float>(number);
    }
  }
}

}  // namespace

DistinctLabels find_distinct_labels(Comm& comm, const Share& train, const DataSpec& data) {
  ByteWriter writer;
  comm.agree([&] {
    for (const std::string& spelling : local_spellings(train, data)) writer.put_text(spelling);
  });
  std::set<std::string> all;
  for (const Bytes& part : comm.all_gather(writer.take())) {
    for (ByteReader reader(part); !reader.done() && all.size() <= max_class_count;)
      all.insert(reader.get_text());
  }
  return {train.table->kind(label_column), {all.begin(), all.end()}};
}

TargetRounding read_labels(const Share& share, const Schema& schema, CellKind train_kind,
                           std::span<float> labels) {
  if (schema.task == Task::regression) return read_targets(share, schema, labels);
  read_classes(share, schema, train_kind == CellKind::boolean, labels);
  return {};
}

void read_weights(const Share& share, const std::string& column, std::span<const float> labels,
                  std::span<float> weights) {
  if (share.table->kind(weight_column) == CellKind::text) {
    throw InputError("the weight {} is text in {}; use numbers", in_quotes(column), share.table->locate(0));
  }
  for (const RowRange block : share.table->blocks(share.rows, rows_per_read)) {
    const Cells cells = share.table->read_cells(weight_column, block);
    for (int64_t row = 0; row < block.size(); ++row) {
      const int64_t local_row = share.local_row(block.begin + row);
      const float weight = std::isnan(labels[local_row]) ? 0 : static_cast<float>(cells.number(row)) + 0.0F;
      if (!std::isfinite(weight) || weight < 0) {
        throw InputError("the weight {} is {} in {}; weights must be finite in float32, and not negative",
                         in_quotes(column), number_text(cells.number(row)),
                         share.table->locate(block.begin + row));
      }
      weights[local_row] = weight;
    }
  }
}

}  // namespace coppice
