#include <algorithm>
#include <array>
#include <numeric>
#include <set>

#include "base/text.h"
#include "comm/merge.h"
#include "io/csv/csv_head.h"
#include "io/csv/csv_source.h"
#include "io/csv/csv_table.h"
#include "io/source/characters.h"
#include "io/text/line_fault.h"
#include "io/text/text_form.h"
#include "io/text/unpacked_copy.h"

namespace coppice {
namespace {

class CsvTable final : public FileTable {
 public:
  explicit CsvTable(CsvFile file) : file_(std::make_shared<CsvFile>(std::move(file))) {}

  Catalog catalog(Log& /*log*/) const override { return {file_->text.name, columns().second, advice()}; }

  std::unique_ptr<RowSource> open(const ColumnRequest& request) const override {
    const auto [positions, listed] = columns();
    const Catalog catalog(file_->text.name, listed, advice());
    std::vector<size_t> features = catalog.find_features(request.features);
    std::vector<size_t> exact = catalog.find_exact(request.exact);
    for (size_t& column : features) column = positions[column];
    for (size_t& column : exact) column = positions[column];
    return make_csv_source(file_, request, features, exact);
  }

  TextRecord text_record() const override {
    const CsvLayout& layout = file_->layout;
    TextRecord record{.separator = layout.separator, .renamed_header = layout.header->renamed};
    if (!layout.has_header) record.headerless_columns = layout.header->names;
    std::set<char> marks;
    for (size_t position = 0; position < layout.header->names.size(); ++position) {
      const CsvColumnType& type = file_->type_of(position);
      if (type.settles_mark) marks.insert(type.decimal_mark);
      if (type.settles_order) record.date_orders.emplace(layout.header->names[position], type.date_order);
    }
    if (marks.size() == 1) record.decimal_mark = *marks.begin();
    return record;
  }

 private:
  // Their positions in a row, and the columns. One with neither a name nor values comes of a spare separator.
  std::pair<std::vector<size_t>, std::vector<CatalogColumn>> columns() const {
    const CsvHeader& header = *file_->layout.header;
    std::vector<size_t> positions;
    std::vector<CatalogColumn> listed;
    bool only_nameless_so_far = true;
    for (size_t position = 0; position < header.names.size(); ++position) {
      const CsvColumnType& type = file_->type_of(position);
      only_nameless_so_far = only_nameless_so_far && header.nameless[position] != 0;
      if (header.nameless[position] != 0 && type.is_blank) continue;
      positions.push_back(position);
      listed.push_back({.name = header.names[position],
                        .dataset = header.names[position],
                        .rows = file_->index.rows,
                        .content = type.kind == CellKind::text ? CatalogColumn::Content::text
                                                               : CatalogColumn::Content::numbers,
                        .measure = {type.quantity},
                        .is_index = only_nameless_so_far});
    }
    return {std::move(positions), std::move(listed)};
  }

  std::string advice() const {
    const CsvLayout& layout = file_->layout;
    return fmt::format(
        " (read with {} between cells and {}; data.csv.separator, header, skip_rows and columns change that)",
        in_quotes({&layout.separator, 1}),
        layout.has_header ? fmt::format("line {} as the header", layout.first_row.line - 1) : "no header");
  }

  std::shared_ptr<const CsvFile> file_;
};

// What a rank's scans have found.
struct Findings {
  CsvEvidence evidence;
  // By file.
  std::vector<int64_t> totals;       // rows whose first cell says "Total"
  std::vector<int64_t> total_lines;  // of the last of those
  std::vector<int64_t> last_lines;   // of the last row that is not empty

  // The rows of empty cells with which a range ends.
  struct EmptyRows {
    size_t file = 0;
    int64_t last_line = 0;
    int64_t count = 0;
  };
  std::vector<EmptyRows> empty_rows;
};

// What the scan is told of a column.
struct ColumnScan {
  bool is_text = false;
  bool is_looked_at = true;
  DateFormat dates;
};

bool says_total(std::string_view text) {
  if (text.empty() || !is_ascii_letter(text[0])) return false;
  take_suffix(text, ":");
  return std::ranges::any_of(std::array{"total", "totals", "grand total", "sum", "summe", "gesamt", "totale"},
                             [&](std::string_view word) { return equals_in_any_case(text, word); });
}

class CsvRangeScan final : public RangeScan {
 public:
  CsvRangeScan(const CsvFile& file, size_t index, TextPlace start, std::vector<ColumnScan> columns,
               Findings& findings)
      : file_(file),
        index_(index),
        findings_(findings),
        reader_(file.rows_from(start)),
        columns_(std::move(columns)),
        evidence_(columns_.size()) {}

  TextPlace place() const override { return reader_.lines().place(); }

  int64_t advance(int64_t limit) override {
    if (evidence_.empty()) return 0;
    const RowBlock block = reader_.next_block(file_.layout.width(), RowReader::block_bytes, limit);
    if (block.rows() == 0) return 0;
    for (size_t column = 0; column < evidence_.size(); ++column) {
      if (!columns_[column].is_looked_at) continue;
      block.cells->get_column(static_cast<int>(column), cells_);
      evidence_[column].add(cells_, block.lines, *file_.missing, columns_[column].dates);
      if (column == 0 && !columns_[0].is_text && evidence_[0].has(CellTrait::word)) count_totals(block);
    }
    refuse_repeated_header(block);
    if (block.empty_at_end < block.rows()) {
      last_line_ = block.lines[block.rows() - block.empty_at_end - 1];
      empty_rows_.count = 0;
    }
    empty_rows_ = {index_, block.lines.back(), empty_rows_.count + block.empty_at_end};
    return block.rows();
  }

  void accept(int64_t first_line) override {
    for (size_t column = 0; column < evidence_.size(); ++column) {
      evidence_[column].locate(index_, first_line);
      findings_.evidence[{file_.layout.header->names[column], file_.layout.separator}].merge(
          evidence_[column]);
    }
    findings_.totals[index_] += totals_;
    if (totals_ > 0) findings_.total_lines[index_] = first_line + total_line_;
    if (last_line_) findings_.last_lines[index_] = first_line + *last_line_;
    empty_rows_.last_line += first_line;
    if (empty_rows_.count > 0) findings_.empty_rows.push_back(empty_rows_);
  }

 private:
  // As when files are joined with cat. Among text columns, nothing else would show it.
  void refuse_repeated_header(const RowBlock& block) {
    const std::vector<std::string>& names = file_.layout.header->names;
    if (!file_.layout.has_header || names.size() < 2) return;
    std::vector<size_t> rows(block.rows());
    std::iota(rows.begin(), rows.end(), size_t{0});
    for (size_t column = names.size(); column-- > 0 && !rows.empty();) {
      block.cells->get_column(static_cast<int>(column), cells_);
      std::erase_if(rows, [&](size_t row) { return cells_[row].text != names[column]; });
    }
    if (!rows.empty()) throw LineFault(block.lines[rows[0]], "it repeats the header. Remove that line");
  }

  void count_totals(const RowBlock& block) {
    for (size_t row = 0; row < cells_.size(); ++row) {
      if (!says_total(cells_[row].text)) continue;
      ++totals_;
      total_line_ = block.lines[row];
    }
  }

  const CsvFile& file_;
  size_t index_;
  Findings& findings_;
  RowReader reader_;
  std::vector<ColumnScan> columns_;
  std::vector<ColumnEvidence> evidence_;
  std::vector<TextCell> cells_;
  int64_t totals_ = 0;
  int64_t total_line_ = 0;
  std::optional<int64_t> last_line_;
  Findings::EmptyRows empty_rows_;
};

// Collective. Afterwards every rank has the findings of all.
void share(Comm& comm, Findings& findings) {
  comm.sum(std::span(findings.totals));
  for (auto* values : {&findings.total_lines, &findings.last_lines}) comm.max(std::span(*values));

  const auto packed = [&] { return pack(findings.evidence); };
  const auto merge = [&](const Bytes& bytes) {
    for (const auto& [key, seen] : unpack<CsvEvidence>(bytes)) findings.evidence[key].merge(seen);
  };
  if (comm.size() == 1) return;
  const Bytes all = merge_over_ranks(comm, packed, merge);
  findings.evidence.clear();
  merge(all);
}

// Collective. Rows of empty cells at a file's end are a spreadsheet's padding.
void drop_empty_ends(Comm& comm, const Findings& findings, std::span<TextIndex> indices) {
  std::vector<int64_t> counts(indices.size());
  for (const Findings::EmptyRows& rows : findings.empty_rows) {
    if (rows.last_line > findings.last_lines[rows.file]) counts[rows.file] += rows.count;
  }
  comm.sum(std::span(counts));
  for (size_t file = 0; file < indices.size(); ++file) {
    TextIndex& index = indices[file];
    index.rows -= counts[file];
    std::erase_if(index.pieces, [&](const TextPiece& piece) { return piece.first_row >= index.rows; });
  }
}

// A column that is declared as text is looked at only if a word such as NA may be one of its values.
std::vector<ColumnScan> column_scans(const CsvHeader& header, const TextSettings& settings,
                                     const std::set<std::string>& used) {
  std::vector<ColumnScan> scans(header.names.size());
  for (size_t column = 0; column < scans.size(); ++column) {
    const std::string& name = header.names[column];
    const ColumnType* declared = settings.declared_type(name);
    if (declared == nullptr) continue;
    const bool is_text = declared->kind == ColumnType::Kind::text;
    scans[column] = {is_text,
                     !is_text || used.contains(name),
                     {declared->date_format, declared_type(settings.told, name) != nullptr}};
  }
  return scans;
}

// Collective. All but the pieces and the types.
std::vector<CsvFile> inspect(const Reading& reading, const TextSettings& settings,
                             std::span<const FoundFile> found, const ColumnHints& hints) {
  const std::vector<Bytes> results = inspect_each(reading, found, [&](const FoundFile& file) {
    const TextFile text = inspect_text_file(file, settings);
    const CsvLayout layout = find_layout(text, settings, hints);
    return pack(text.form, layout, *layout.header);
  });

  const auto missing = std::make_shared<MissingWords>(settings.missing());
  std::vector<CsvFile> files;
  for (size_t index = 0; index < found.size(); ++index) {
    ByteReader reader(results[index]);
    const auto form = reader.get<TextForm>();
    auto layout = reader.get<CsvLayout>();
    auto header = reader.get<CsvHeader>();
    const bool repeats = index > 0 && *files.back().layout.header == header;
    layout.header = repeats ? files.back().layout.header : std::make_shared<CsvHeader>(std::move(header));
    files.push_back(
        {.text = {found[index].path, found[index].name, form}, .layout = layout, .missing = missing});
  }
  return files;
}

void check_declared_formats(const CsvSpec& csv) {
  for (const ColumnType& type : csv.types) {
    const std::string unknown = unknown_date_directive(type.date_format);
    if (unknown.empty()) continue;
    throw InputError(
        "data.csv.types: the format {} has {}; use %Y %y %m %b %B %d %j %a %A %H %I %M %S %f %p %z %F or %T",
        in_quotes(type.date_format), in_quotes(unknown));
  }
}

// data.csv.columns names the columns of each file by their positions.
void refuse_reordered_headers(std::span<const CsvFile> files) {
  const CsvFile* first = nullptr;
  for (const CsvFile& file : files) {
    const std::vector<std::string>& renamed = file.layout.header->renamed;
    if (renamed.empty()) continue;
    if (first == nullptr) first = &file;
    const std::vector<std::string>& before = first->layout.header->renamed;
    if (renamed == before || !are_the_same_in_any_order(renamed, before)) continue;
    throw InputError(
        "{} has the header of {} in another order, so the job would give its columns the wrong names; leave "
        "out data.csv.columns, and read the header",
        file.text.name, first->text.name);
  }
}

void refuse_total_rows(std::span<const CsvFile> files, const Findings& findings) {
  for (size_t index = 0; index < files.size(); ++index) {
    if (findings.totals[index] != 1 || findings.total_lines[index] != findings.last_lines[index]) continue;
    if (files[index].index.rows < 3) continue;
    throw error_in_line(files[index].text.name, findings.total_lines[index],
                        fmt::format("the last row looks like the total of the others; remove it, or if it is "
                                    "data, make column {} text in data.csv.types",
                                    in_quotes(files[index].layout.header->names[0])));
  }
}

// Of the first file that has one, since there may be thousands.
void note_title(std::span<const CsvFile> files, const Log& log) {
  const auto titled =
      std::ranges::find_if(files, [](const CsvFile& file) { return file.layout.title_lines > 0; });
  if (titled != files.end()) {
    log.note(fmt::format("{}: passed over a title of {}; data.csv.skip_rows changes that", titled->text.name,
                         count_text(titled->layout.title_lines, "line")));
  }
}

}  // namespace

FileTables describe_csv_files_by(const TextScanSizes& sizes, const Reading& reading,
                                 std::span<const FoundFile> found, const ColumnHints& hints) {
  check_declared_formats(reading.data.csv);
  const TextSettings settings(reading);
  std::vector<CsvFile> files = inspect(reading, settings, found, hints);
  refuse_reordered_headers(files);
  std::set<std::string> used(hints.wanted.begin(), hints.wanted.end());
  used.insert(hints.label);

  std::vector<TextToScan> texts;
  texts.reserve(files.size());
  for (CsvFile& file : files) {
    unpack_if_it_pays(reading, found, sizes.least_range_bytes, file.text);
    texts.push_back({file.text, file.layout.first_row});
  }
  const std::vector<int64_t> zeros(files.size());
  Findings findings{{}, zeros, zeros, zeros};
  const auto start_scan = [&](size_t index, TextPlace start) {
    return std::make_unique<CsvRangeScan>(
        files[index], index, start, column_scans(*files[index].layout.header, settings, used), findings);
  };
  std::vector<TextIndex> indices = scan_texts(reading, found, texts, start_scan, sizes);
  share(reading.comm, findings);
  if (!settings.is_for_prediction) drop_empty_ends(reading.comm, findings, indices);

  const auto types =
      std::make_shared<CsvColumnTypes>(settle_types(findings.evidence, found, reading.data, settings, hints));
  for (size_t index = 0; index < files.size(); ++index) {
    files[index].index = std::move(indices[index]);
    files[index].types = types;
  }
  refuse_total_rows(files, findings);
  note_title(files, reading.log);

  FileTables tables(files.size());
  for (size_t index = 0; index < files.size(); ++index) {
    if (found[index].is_here()) tables[index] = std::make_shared<CsvTable>(std::move(files[index]));
  }
  return tables;
}

FileTables describe_csv_files(const Reading& reading, std::span<const FoundFile> found,
                              const ColumnHints& hints) {
  return describe_csv_files_by({}, reading, found, hints);
}

}  // namespace coppice
