// What a model's inputs meant in training, beyond their names and categories.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/measure.h"

namespace coppice {

// A feature that is not a plain number as it stands. Trees see its value less the origin.
struct FeatureScale {
  std::int32_t feature = 0;
  Quantity quantity = Quantity::number;
  double origin = 0;

  bool operator==(const FeatureScale&) const = default;
};

enum DateOrder : unsigned char { day_first, month_first, year_first, date_order_count };

// What the text files of training settled. It breaks ties in later files.
struct TextRecord {
  std::optional<char> decimal_mark;
  std::map<std::string, DateOrder> date_orders;  // by column
  std::vector<std::string> headerless_columns;   // all of them in order, if the rows had no header
  std::optional<int> first_index;                // of LIBSVM: 0 or 1
  std::optional<char> separator;
  std::vector<std::string> renamed_header;  // that the job gave other names, or passed over
  std::int64_t index_count = 0;             // of LIBSVM: one more than the largest
  std::vector<double> index_shares;  // by index, for the first ones: the share of the rows that have it

  bool operator==(const TextRecord&) const = default;

  void serialize(auto& archive) {
    archive(decimal_mark, date_orders, headerless_columns, first_index, separator, renamed_header,
            index_count, index_shares);
  }
};

struct InputRecord {
  bool knows_quantities = true;      // models of formats 1 and 2 do not
  std::vector<FeatureScale> scales;  // by ascending feature
  bool is_sparse = false;            // the rows left their zeros out
  std::vector<std::int32_t> gapped;  // if so: the features that had missing values too, ascending
  bool is_from_sql = false;
  TextRecord text;
  std::map<std::string, std::string> units;  // by feature, as in CatalogColumn

  bool operator==(const InputRecord&) const = default;
};

}  // namespace coppice
