#include <algorithm>
#include <array>

#include "base/text.h"
#include "comm/merge.h"
#include "text_table/characters.h"
#include "text_table/csv_source.h"
#include "text_table/line_fault.h"
#include "text_table/row_reader.h"
#include "text_table/text_files.h"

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
                        .measure = {type.is_date ? Quantity::date : Quantity::number},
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
  std::vector<int64_t> totals;             // rows whose first cell says "Total"
  std::vector<int64_t> total_lines;        // of the last of those
  std::vector<int64_t> last_lines;         // of the last row
  std::vector<int64_t> guessed_encodings;  // 1 if a line is not UTF-8
};

bool says_total(std::string_view text) {
  if (text.empty() || !is_ascii_letter(text[0])) return false;
  take_suffix(text, ":");
  return std::ranges::any_of(std::array{"total", "totals", "grand total", "sum", "summe", "gesamt", "totale"},
                             [&](std::string_view word) { return equals_in_any_case(text, word); });
}

class CsvRangeScan final : public RangeScan {
 public:
  CsvRangeScan(const CsvFile& file, size_t index, TextPlace start, const CsvSpec& csv, Findings& findings)
      : file_(file), index_(index), findings_(findings), reader_(file.text, start, file.layout.separator) {
    for (const std::string& name : file.layout.header->names) declared_.push_back(declared_type(csv, name));
    evidence_.resize(declared_.size());
  }

  TextPlace place() const override { return reader_.lines().place(); }

  int64_t advance(int64_t limit) override {
    if (evidence_.empty()) return 0;
    const RowBlock block = reader_.next_block(file_.layout.width(), RowReader::block_bytes, limit);
    if (block.rows() == 0) return 0;
    const std::string no_format;
    for (size_t column = 0; column < evidence_.size(); ++column) {
      const ColumnType* declared = declared_[column];
      if (declared != nullptr && declared->kind == ColumnType::Kind::text) continue;
      block.cells->get_column(static_cast<int>(column), cells_);
      evidence_[column].add(cells_, block.lines, *file_.missing,
                            declared != nullptr ? declared->date_format : no_format);
      if (column == 0 && evidence_[0].has(CellTrait::word)) count_totals(block);
    }
    last_line_ = block.lines.back();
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
    if (reader_.lines().guessed_windows_1252()) findings_.guessed_encodings[index_] = 1;
  }

 private:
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
  std::vector<const ColumnType*> declared_;
  std::vector<ColumnEvidence> evidence_;
  std::vector<TextCell> cells_;
  int64_t totals_ = 0;
  int64_t total_line_ = 0;
  std::optional<int64_t> last_line_;
};

// Collective. Afterwards every rank has the findings of all.
void share(Comm& comm, Findings& findings) {
  comm.sum(std::span(findings.totals));
  for (auto* values : {&findings.total_lines, &findings.last_lines, &findings.guessed_encodings})
    comm.max(std::span(*values));

  const auto packed = [&] {
    ByteWriter writer;
    for (const auto& [key, seen] : findings.evidence) {
      writer.put_text(key.first);
      writer.put(key.second);
      seen.write(writer);
    }
    return writer.take();
  };
  const auto merge = [&](const Bytes& bytes) {
    for (ByteReader reader(bytes); !reader.done();) {
      const CsvColumnKey key{reader.get_text(), reader.get<char>()};
      findings.evidence[key].merge(ColumnEvidence::read(reader));
    }
  };
  if (comm.size() == 1) return;
  const Bytes all = merge_over_ranks(comm, packed, merge);
  findings.evidence.clear();
  merge(all);
}

std::vector<std::string> known_names(const DataSpec& data, const ColumnHints& hints) {
  std::vector<std::string> names = hints.wanted;
  names.push_back(hints.label);
  for (const ColumnType& type : data.csv.types) names.push_back(type.columns);
  return names;
}

// Collective. All but the pieces and the types.
std::vector<CsvFile> inspect(const Reading& reading, std::span<const FoundFile> found,
                             const ColumnHints& hints) {
  const CsvSpec& csv = reading.data.csv;
  const std::vector<std::string> known = known_names(reading.data, hints);
  const std::vector<Bytes> results = inspect_each(reading, found, [&](const FoundFile& file) {
    const TextFile text = inspect_text_file(file.path, file.name, csv.encoding);
    const CsvLayout layout = detect_layout(text, csv, known);
    ByteWriter writer;
    writer.put(text.form.compression);
    writer.put(text.form.encoding);
    writer.put(layout.separator);
    writer.put(layout.first_row);
    writer.put(layout.title_lines);
    writer.put(layout.has_header);
    writer.put_all(layout.header->nameless);
    for (const std::string& name : layout.header->names) writer.put_text(name);
    return writer.take();
  });

  const auto missing = std::make_shared<MissingWords>(csv.missing);
  std::vector<CsvFile> files;
  for (size_t index = 0; index < found.size(); ++index) {
    ByteReader reader(results[index]);
    const TextForm form{reader.get<TextCompression>(), reader.get<std::optional<Encoding>>()};
    CsvLayout layout{reader.get<char>(), reader.get<TextPlace>(), reader.get<int64_t>(), reader.get<bool>()};
    CsvHeader header{.nameless = reader.get_all<uint8_t>()};
    while (!reader.done()) header.names.push_back(reader.get_text());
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

// Of the first file that has each, since there may be thousands.
void note_guesses(std::span<const CsvFile> files, const Findings& findings, const Log& log) {
  const auto titled =
      std::ranges::find_if(files, [](const CsvFile& file) { return file.layout.title_lines > 0; });
  if (titled != files.end()) {
    log.note(fmt::format("{}: passed over a title of {}; data.csv.skip_rows changes that", titled->text.name,
                         count_text(titled->layout.title_lines, "line")));
  }
  const size_t guessed =
      std::ranges::find(findings.guessed_encodings, 1) - findings.guessed_encodings.begin();
  if (guessed < files.size()) {
    log.note(fmt::format("{} is not UTF-8, and is read as Windows-1252; data.csv.encoding changes that",
                         files[guessed].text.name));
  }
}

}  // namespace

FileTables describe_csv_files_by(const TextScanSizes& sizes, const Reading& reading,
                                 std::span<const FoundFile> found, const ColumnHints& hints) {
  const CsvSpec& csv = reading.data.csv;
  check_declared_formats(csv);
  std::vector<CsvFile> files = inspect(reading, found, hints);

  std::vector<TextToScan> texts;
  texts.reserve(files.size());
  for (const CsvFile& file : files) texts.push_back({file.text, file.layout.first_row});
  const std::vector<int64_t> zeros(files.size());
  Findings findings{{}, zeros, zeros, zeros, zeros};
  const auto start_scan = [&](size_t index, TextPlace start) {
    return std::make_unique<CsvRangeScan>(files[index], index, start, csv, findings);
  };
  std::vector<TextIndex> indices = scan_texts(reading, found, texts, start_scan, sizes);
  share(reading.comm, findings);

  const auto types =
      std::make_shared<CsvColumnTypes>(settle_types(findings.evidence, found, reading.data, hints));
  for (size_t index = 0; index < files.size(); ++index) {
    files[index].index = std::move(indices[index]);
    files[index].types = types;
  }
  refuse_total_rows(files, findings);
  note_guesses(files, findings, reading.log);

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
