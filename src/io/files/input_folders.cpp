#include "io/files/input_folders.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <set>

#include "base/text.h"
#include "io/source/dates.h"
#include "io/source/dense_tiles.h"
#include "io/source/numbers.h"

namespace coppice {
namespace {

namespace fs = std::filesystem;

// None, unless the folder is named key=value.
std::optional<std::pair<std::string, std::string>> key_and_value(const std::string& folder) {
  const size_t sign = folder.find('=');
  if (sign == 0 || sign == std::string::npos) return std::nullopt;
  const std::string value = percent_decoded(folder.substr(sign + 1));
  return std::pair(percent_decoded(folder.substr(0, sign)),
                   value == "__HIVE_DEFAULT_PARTITION__" ? "" : value);
}

// The keys of the folders that an entry spells out.
std::set<std::string> written_keys(const std::vector<std::string>& entries) {
  std::set<std::string> keys;
  for (const std::string& entry : entries) {
    for (const fs::path& step : fs::path(entry)) {
      const std::string& folder = step.native();
      const bool is_pattern =
          folder.find_first_of("*?[") != std::string::npos || folder.find("..") != std::string::npos;
      if (const auto pair = key_and_value(folder); pair && !is_pattern) keys.insert(pair->first);
    }
  }
  return keys;
}

// Days since 1970, of 2024-03-01 with or without a time. Writers of folders spell dates in no other way.
std::optional<double> days_of(const std::string& value) {
  if (value.size() < 10 || value[4] != '-' || value[7] != '-') return std::nullopt;
  return parse_date(value)[year_first];
}

std::optional<int64_t> truth_of(const std::string& value) {
  const std::string word = lower_case(value);
  if (word != "true" && word != "false") return std::nullopt;
  return word == "true" ? 1 : 0;
}

CellKind kind_of(const std::set<std::string>& values) {
  const auto all_are = [&](const auto& parse) {
    return std::ranges::all_of(values,
                               [&](const std::string& value) { return value.empty() || parse(value); });
  };
  if (all_are(parse_whole<int64_t>)) return CellKind::int64;
  if (all_are(truth_of)) return CellKind::boolean;
  return all_are(parse_whole<double>) || all_are(days_of) ? CellKind::float64 : CellKind::text;
}

Cells one_cell(const std::string& value, CellKind kind) {
  if (kind == CellKind::text) return {.kind = kind, .texts = {value}};
  if (value.empty()) return Cells::missing(kind, 1);
  if (kind == CellKind::boolean) return {.kind = kind, .integers = {truth_of(value).value()}};
  if (const auto days = days_of(value)) return {.kind = kind, .reals = {*days}};
  if (kind == CellKind::float64) return {.kind = kind, .reals = {parse_whole<double>(value).value()}};
  return {.kind = kind, .integers = {parse_whole<int64_t>(value).value()}};
}

struct Constant {
  CatalogColumn column;
  Cells value;     // one
  Cells verbatim;  // the same, for a copy
};

// A column that is asked for is a constant, or else the inner source's column `inner`.
struct Origin {
  std::optional<Cells> constant;
  size_t inner = 0;
};

std::vector<Origin> route(const std::vector<std::string>& names, std::span<const uint8_t> verbatim,
                          std::span<const Constant> constants, std::vector<std::string>& inner_names) {
  std::vector<Origin> origins;
  for (const std::string& name : names) {
    const bool is_verbatim = !verbatim.empty() && verbatim[origins.size()] != 0;
    const auto constant =
        std::ranges::find_if(constants, [&](const Constant& one) { return one.column.name == name; });
    if (constant != constants.end()) {
      origins.push_back({is_verbatim ? constant->verbatim : constant->value});
    } else {
      origins.push_back({std::nullopt, inner_names.size()});
      inner_names.push_back(name);
    }
  }
  return origins;
}

class FolderSource final : public RowSource {
 public:
  FolderSource(const FileTable& table, const Catalog& catalog, std::span<const Constant> constants,
               const ColumnRequest& request)
      : words_(request.features.size()), constant_row_(request.features.size()) {
    ColumnRequest inner{.missing = request.missing};
    features_ = route(request.features, {}, constants, inner.features);
    exact_ = route(request.exact, request.verbatim, constants, inner.exact);
    for (size_t column = 0; column < exact_.size(); ++column) {
      if (!exact_[column].constant) inner.verbatim.push_back(request.is_verbatim(column) ? 1 : 0);
    }
    for (size_t feature = 0; feature < features_.size(); ++feature) {
      const bool as_words = !request.as_words.empty() && request.as_words[feature] != 0;
      if (const std::optional<Cells>& constant = features_[feature].constant) {
        set_constant(feature, *constant, as_words, request.missing);
      } else {
        inner.as_words.push_back(as_words ? 1 : 0);
        inner_features_.push_back(feature);
      }
    }
    // Some column must show how many rows there are.
    for (const CatalogColumn& column : catalog.columns()) {
      const bool is_needed = inner.features.empty() && inner.exact.empty();
      if (is_needed && column.content != CatalogColumn::Content::unreadable) inner.exact = {column.name};
    }
    inner_ = table.open(inner);
  }

  SourceShape shape() const override { return inner_->shape(); }
  std::vector<int64_t> piece_starts() const override { return inner_->piece_starts(); }

  CellKind kind(size_t exact_column) const override {
    const Origin& origin = exact_.at(exact_column);
    return origin.constant ? origin.constant->kind : inner_->kind(origin.inner);
  }

  void read_features(RowRange rows, ReadBuffers& buffers, const TileSink& sink) const override {
    if (inner_features_.size() == features_.size()) return inner_->read_features(rows, buffers, sink);
    Widened wide;
    if (inner_features_.empty()) {
      const int64_t step = dense_tile_rows(std::ssize(features_));
      for (int64_t begin = rows.begin; begin < rows.end; begin += step) {
        sink(widen({{begin, std::min(rows.end, begin + step)}}, wide));
      }
      return;
    }
    std::vector<float> dense;
    inner_->read_features(rows, buffers, [&](const Tile& stored) {
      as_dense_tiles(stored, std::ssize(inner_features_), dense,
                     [&](const Tile& tile) { sink(widen(tile, wide)); });
    });
  }

  Cells read_cells(size_t exact_column, RowRange rows, ReadBuffers& buffers) const override {
    const Origin& origin = exact_.at(exact_column);
    if (!origin.constant) return inner_->read_cells(origin.inner, rows, buffers);
    Cells cells = *origin.constant;
    const auto repeat = [&](auto& values) {
      if (!values.empty()) values.assign(rows.size(), std::decay_t<decltype(values[0])>(values[0]));
    };
    repeat(cells.integers);
    repeat(cells.reals);
    repeat(cells.texts);
    repeat(cells.absent);
    return cells;
  }

 private:
  struct Widened {
    std::vector<float> values;
    std::vector<const std::vector<std::string>*> words;
  };

  void set_constant(size_t feature, const Cells& value, bool as_words, std::span<const double> missing) {
    if (as_words || value.kind == CellKind::text) {
      words_[feature] = {value.spell(0)};
      return;
    }
    const double number = value.number(0);
    to_features({NumberType::f64, std::as_bytes(std::span(&number, 1)).data(), sizeof number, 1},
                &constant_row_[feature], 1);
    blank_missing(std::span(constant_row_).subspan(feature, 1), missing);
  }

  Tile widen(const Tile& tile, Widened& wide) const {
    wide.values.clear();
    const float* from = tile.values;
    for (int64_t row = 0; row < tile.rows.size(); ++row) {
      float* to = &*wide.values.insert(wide.values.end(), constant_row_.begin(), constant_row_.end());
      for (const size_t feature : inner_features_) to[feature] = *from++;
    }
    wide.words.assign(features_.size(), nullptr);
    bool has_words = !tile.words.empty();
    for (size_t feature = 0; feature < features_.size(); ++feature) {
      if (!words_[feature].empty()) {
        wide.words[feature] = &words_[feature];
        has_words = true;
      } else if (!features_[feature].constant && !tile.words.empty()) {
        wide.words[feature] = tile.words[features_[feature].inner];
      }
    }
    if (!has_words) wide.words.clear();
    return {.rows = tile.rows, .values = wide.values.data(), .words = wide.words};
  }

  std::unique_ptr<RowSource> inner_;
  std::vector<Origin> features_;
  std::vector<Origin> exact_;
  std::vector<size_t> inner_features_;           // where the inner source's features go
  std::vector<std::vector<std::string>> words_;  // by feature: the one word of a constant that is read so
  std::vector<float> constant_row_;
};

class FolderTable final : public FileTable {
 public:
  FolderTable(std::shared_ptr<const FileTable> inner, std::vector<Constant> constants)
      : inner_(std::move(inner)), constants_(std::move(constants)) {}

  Catalog catalog(Log& log) const override {
    Catalog own = inner_->catalog(log);
    if (own.columns().empty()) return own;
    std::vector<CatalogColumn> columns = own.columns();
    const int64_t rows = std::ranges::max_element(columns, {}, &CatalogColumn::rows)->rows;
    for (const Constant& constant : not_in(own)) columns.emplace_back(constant.column).rows = rows;
    return {own.file(), std::move(columns), own.advice()};
  }

  std::unique_ptr<RowSource> open(const ColumnRequest& request) const override {
    Log said_already;
    const Catalog own = inner_->catalog(said_already);
    return std::make_unique<FolderSource>(*inner_, own, not_in(own), request);
  }

  TextRecord text_record() const override { return inner_->text_record(); }

 private:
  std::vector<Constant> not_in(const Catalog& own) const {
    std::vector<Constant> constants = constants_;
    std::erase_if(constants, [&](const Constant& constant) { return own.has(constant.column.name); });
    return constants;
  }

  std::shared_ptr<const FileTable> inner_;
  std::vector<Constant> constants_;
};

}  // namespace

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view digits = text.substr(at + 1, 2);
    uint8_t byte = 0;
    const bool is_escape = text[at] == '%' && digits.size() == 2 &&
                           std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end();
    plain += is_escape ? static_cast<char>(byte) : text[at];
    if (is_escape) at += 2;
  }
  return plain;
}

std::vector<FolderColumn> find_folder_columns(std::span<FoundFile> files,
                                              const std::vector<std::string>& entries) {
  struct Seen {
    std::string key;
    std::set<std::string> values;
    size_t files = 0;
  };
  std::vector<Seen> seen;
  for (FoundFile& file : files) {
    const fs::path name = file.name.substr(0, file.name.size() - file.group.size());
    for (const fs::path& folder : name.parent_path()) {
      const auto pair = key_and_value(folder);
      if (!pair) continue;
      std::erase_if(file.folder_columns, [&](const auto& outer) { return outer.first == pair->first; });
      file.folder_columns.push_back(*pair);
    }
    for (const auto& [key, value] : file.folder_columns) {
      const auto known = std::ranges::find(seen, key, &Seen::key);
      Seen& column = known != seen.end() ? *known : seen.emplace_back(Seen{.key = key});
      column.values.insert(value);
      ++column.files;
    }
  }
  const std::set<std::string> written = written_keys(entries);
  std::vector<FolderColumn> columns;
  columns.reserve(seen.size());
  for (const Seen& column : seen) {
    const bool tells_files_apart = column.files == files.size() && column.values.size() > 1;
    const CellKind kind = kind_of(column.values);
    const auto is_spelt_back = [&](const std::string& value) {
      return one_cell(value, kind).spell(0) == value;
    };
    columns.push_back({column.key, kind, written.contains(column.key) && !tells_files_apart,
                       kind == CellKind::boolean || std::ranges::all_of(column.values, is_spelt_back)});
  }
  return columns;
}

std::shared_ptr<const FileTable> with_folder_columns(std::shared_ptr<const FileTable> table,
                                                     const FoundFile& file,
                                                     std::span<const FolderColumn> columns,
                                                     const ColumnHints& hints) {
  if (table == nullptr || file.folder_columns.empty()) return table;
  std::vector<Constant> constants;
  for (const auto& [key, value] : file.folder_columns) {
    const FolderColumn& column = *std::ranges::find(columns, key, &FolderColumn::name);
    const bool is_text = column.kind == CellKind::text || std::ranges::count(hints.texts, key) > 0;
    constants.push_back({{.name = key,
                          .dataset = key,
                          .content = is_text ? CatalogColumn::Content::text : CatalogColumn::Content::numbers,
                          .measure = {!is_text && days_of(value) ? Quantity::date : Quantity::number},
                          .is_index = column.is_incidental},
                         one_cell(value, is_text ? CellKind::text : column.kind),
                         one_cell(value, is_text || !column.is_plain ? CellKind::text : column.kind)});
  }
  return std::make_shared<FolderTable>(std::move(table), std::move(constants));
}

}  // namespace coppice
