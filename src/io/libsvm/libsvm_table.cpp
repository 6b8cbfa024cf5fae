#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "comm/bytes.h"
#include "io/libsvm/libsvm_numbering.h"
#include "io/libsvm/libsvm_rows.h"
#include "io/libsvm/libsvm_source.h"
#include "io/libsvm/libsvm_table.h"
#include "io/source/data_limits.h"
#include "io/source/memory_limit.h"
#include "io/source/numbers.h"
#include "io/text/text_form.h"
#include "io/text/unpacked_copy.h"

namespace coppice {
namespace {

// The 12 of f12.
std::optional<int64_t> feature_index(std::string_view name) {
  if (!name.starts_with('f') || (name.size() > 2 && name[1] == '0')) return std::nullopt;
  const auto index = parse_whole<uint32_t>(name.substr(1));
  return index && *index < max_feature_count ? std::optional<int64_t>(*index) : std::nullopt;
}

class LibsvmTable final : public FileTable {
 public:
  explicit LibsvmTable(LibsvmFile file) : file_(std::make_shared<LibsvmFile>(std::move(file))) {}

  Catalog catalog(Log& /*log*/) const override {
    std::vector<CatalogColumn> columns;
    const auto add = [&](const std::string& name) -> CatalogColumn& {
      return columns.emplace_back(CatalogColumn{.name = name, .dataset = name, .rows = file_->index.rows});
    };
    if (file_->index.rows > 0) {
      if (file_->has_labels) add("y");
      if (file_->has_queries) add("qid").is_index = true;
      for (int64_t index = 0; index < file_->features; ++index) add(fmt::format("f{}", index));
    }
    return {file_->text.name, std::move(columns)};
  }

  std::unique_ptr<RowSource> open(const ColumnRequest& request) const override {
    return make_libsvm_source(file_, request, columns_named(request.features), columns_named(request.exact));
  }

  TextRecord text_record() const override { return *file_->record; }

 private:
  // Without the catalog, which may be millions long, unless it has to say what is missing.
  std::vector<int64_t> columns_named(std::span<const std::string> names) const {
    std::vector<int64_t> columns;
    for (const std::string& name : names) {
      if (const auto index = feature_index(name); index && *index < file_->features) {
        columns.push_back(*index);
      } else if (name == "y" ? file_->has_labels : name == "qid" && file_->has_queries) {
        columns.push_back(name == "y" ? libsvm_label : libsvm_query);
      } else {
        Log unheard;
        catalog(unheard).find_exact(names);
      }
    }
    return columns;
  }

  std::shared_ptr<const LibsvmFile> file_;
};

// Over files and ranks, each is the largest of its parts.
enum Finding : uint8_t { feature_count, any_label, any_query, any_real_label, any_real_value, finding_count };
using Findings = std::array<int64_t, finding_count>;

bool is_real(double value) {
  return !std::isnan(value) && (std::abs(value) > 0x1p53 || value != std::floor(value));
}

class LibsvmRangeScan final : public RangeScan {
 public:
  LibsvmRangeScan(const TextFile& file, TextPlace start, Findings& all, std::vector<int64_t>& all_rows_with)
      : reader_(file, start), all_(all), all_rows_with_(all_rows_with) {}

  TextPlace place() const override { return reader_.place(); }

  int64_t advance(int64_t limit) override {
    const LibsvmBlock block = reader_.next(limit);
    for (const int32_t index : block.indices) {
      mine_[feature_count] = std::max<int64_t>(mine_[feature_count], index + 1);
      if (index < std::ssize(rows_with_)) ++rows_with_[index];
    }
    if (!std::ranges::all_of(block.labels, [](double label) { return std::isnan(label); }))
      mine_[any_label] = 1;
    if (std::ranges::any_of(block.queries, [](const auto& query) { return query.has_value(); }))
      mine_[any_query] = 1;
    if (std::ranges::any_of(block.labels, is_real)) mine_[any_real_label] = 1;
    if (std::ranges::any_of(block.values, is_real)) mine_[any_real_value] = 1;
    return block.rows();
  }

  void accept(int64_t /*first_line*/) override {
    for (size_t finding = 0; finding < all_.size(); ++finding)
      all_[finding] = std::max(all_[finding], mine_[finding]);
    std::ranges::transform(all_rows_with_, rows_with_, all_rows_with_.begin(), std::plus());
  }

 private:
  LibsvmReader reader_;
  Findings& all_;
  std::vector<int64_t>& all_rows_with_;
  Findings mine_{};
  std::array<int64_t, counted_indices> rows_with_{};  // by index
};

}  // namespace

FileTables describe_libsvm_files_by(const TextScanSizes& sizes, const Reading& reading,
                                    std::span<const FoundFile> found, const ColumnHints& hints) {
  const TextSettings settings(reading);
  const std::vector<Bytes> forms = inspect_each(
      reading, found, [&](const FoundFile& file) { return pack(inspect_text_file(file, settings).form); });
  std::vector<TextToScan> texts(found.size());
  for (size_t index = 0; index < found.size(); ++index) {
    texts[index].file = {found[index].path, found[index].name, unpack<TextForm>(forms[index])};
    unpack_if_it_pays(reading, found, sizes.least_range_bytes, texts[index].file);
  }

  Findings findings{};
  std::vector<int64_t> rows_with(counted_indices);
  const auto start_scan = [&](size_t index, TextPlace start) {
    return std::make_unique<LibsvmRangeScan>(texts[index].file, start, findings, rows_with);
  };
  std::vector<TextIndex> indices = scan_texts(reading, found, texts, start_scan, sizes);
  reading.comm.max(std::span<int64_t>(findings));
  reading.comm.sum(std::span(rows_with));
  LibsvmIndices seen{.count = findings[feature_count], .rows_with = rows_with};
  for (const TextIndex& index : indices) seen.rows += index.rows;
  reading.comm.agree([&] { check_numbering(seen, settings.settled, found[0].name); });
  const auto record = std::make_shared<TextRecord>(record_of(seen));
  // What training had and these rows lack is zero.
  for (const std::string& name : hints.wanted) {
    findings[feature_count] = std::max(findings[feature_count], feature_index(name).value_or(-1) + 1);
  }

  // A small file may have millions of columns, and each has its place in catalogs and lists of names.
  constexpr int64_t column_bytes = 480;
  reading.comm.agree([&] {
    require_room(reading, findings[feature_count] * column_bytes,
                 fmt::format("listing the {} features of {}", findings[feature_count], found[0].name),
                 "hash them into fewer");
  });

  FileTables tables(found.size());
  for (size_t index = 0; index < found.size(); ++index) {
    if (!found[index].is_here()) continue;
    tables[index] =
        std::make_shared<LibsvmTable>(LibsvmFile{.text = texts[index].file,
                                                 .index = std::move(indices[index]),
                                                 .features = findings[feature_count],
                                                 .has_labels = findings[any_label] != 0,
                                                 .has_queries = findings[any_query] != 0,
                                                 .has_whole_labels = findings[any_real_label] == 0,
                                                 .has_whole_values = findings[any_real_value] == 0,
                                                 .record = record});
  }
  return tables;
}

FileTables describe_libsvm_files(const Reading& reading, std::span<const FoundFile> found,
                                 const ColumnHints& hints) {
  return describe_libsvm_files_by({}, reading, found, hints);
}

}  // namespace coppice
