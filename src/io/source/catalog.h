// The columns that one file offers, whatever its format, and the choice of features among them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/measure.h"

namespace coppice {

struct CatalogColumn {
  enum class Content : std::uint8_t { numbers, text, unreadable };

  std::string name;
  std::string dataset;     // that it comes from; its own name if it stands alone
  bool in_matrix = false;  // one index of a 2-D dataset
  std::int64_t rows = -1;  // -1 if the dataset has no shape that a table could use
  Content content = Content::numbers;
  std::string problem;    // if unreadable, what it is instead: "a 3-D dataset"
  bool numbered = false;  // it has no name but its index in a 2-D dataset
  Measure measure;
  bool is_index = false;     // such as pandas' index: no feature, unless data.features names it
  bool is_category = false;  // numbers that the file itself marks as categories
  std::string units;         // as the file states them, where that leaves a plain number

  void serialize(auto& archive) {
    archive(name, dataset, in_matrix, rows, content, problem, numbered, measure, is_index, is_category,
            units);
  }
};

// data.features and data.drop.
struct FeatureChoice {
  std::vector<std::string> features;
  std::vector<std::string> drop;
  std::string label;
  std::vector<std::string> other_roles;  // no features, unless `features` names them
  std::vector<std::string> categorical;  // a column that is named here exactly is a feature beside its role
};

// Its functions return positions in columns(), and throw InputError.
class Catalog {
 public:
  Catalog() = default;
  // `advice` ends the message about a column that is not there.
  Catalog(std::string file, std::vector<CatalogColumn> columns, std::string advice = "");

  const std::string& file() const { return file_; }
  const std::vector<CatalogColumn>& columns() const { return columns_; }
  const std::string& advice() const { return advice_; }
  bool has(const std::string& name) const { return by_name_.contains(name); }

  void serialize(auto& archive) {
    archive(file_, columns_, advice_);
    index_names();
  }

  // Where a 2-D dataset has an index with the name of another column, features mean the former and exact
  // columns the latter.
  std::vector<std::size_t> find_features(std::span<const std::string> names) const;
  std::vector<std::size_t> find_exact(std::span<const std::string> names) const;

  // The length of these columns, which must all have the same.
  std::int64_t common_rows(std::span<const std::size_t> positions) const;

  // The columns that can be read and have the table's length: the label's if it is there, else the commonest.
  std::vector<std::size_t> readable(const std::string& label) const;

  // How many numbered columns there are in the datasets that these features come from.
  std::int64_t numbered_columns(std::span<const std::string> features) const;

  std::vector<std::size_t> choose(const FeatureChoice& choice) const;
  void check_entries_match(const FeatureChoice& choice) const;  // each must match some column
  // What a column's name, a dataset's name or a pattern matches, which may be nothing.
  std::vector<std::size_t> matching(const std::string& entry) const;
  // What the names and patterns of the job's `key` match. Each must match some column.
  std::vector<std::size_t> match(std::string_view key, std::span<const std::string> entries) const;

  // Datasets and fields that are neither chosen nor dropped, and have no other role.
  std::vector<std::string> left_out(const FeatureChoice& choice, std::span<const std::size_t> chosen) const;

 private:
  void index_names();
  std::vector<std::size_t> find(std::span<const std::string> names, bool prefer_matrix) const;
  std::vector<std::size_t> named(const std::string& name, bool prefer_matrix) const;
  std::vector<bool> excluded_by(const FeatureChoice& choice, bool with_roles) const;
  std::vector<std::size_t> default_features(const std::vector<bool>& excluded) const;
  std::string what_there_is(const std::string& wanted) const;

  std::string file_;
  std::vector<CatalogColumn> columns_;
  std::string advice_;
  std::unordered_multimap<std::string, std::size_t> by_name_;
};

bool has_rows(const Catalog& catalog);

// 'a', 'b', 'c' and 9 more
std::string some_names(std::span<const std::string> names);

}  // namespace coppice
