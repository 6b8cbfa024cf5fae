#include "text_reading.h"

#include <array>
#include <bit>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "io/csv/csv_table.h"
#include "io/files/text_format.h"
#include "io/libsvm/libsvm_table.h"
#include "io/source/dense_tiles.h"
#include "io/text/numerals.h"

namespace coppice {
namespace {

constexpr std::array kind_names = {"bool", "int", "uint", "float", "real", "text"};  // by CellKind
constexpr size_t most_columns = 40;

void check_features(const Tile& tile, const Cells& cells, int64_t first_row) {
  for (int64_t row = 0; row < tile.rows.size(); ++row) {
    const float value = tile.values[row];
    const int64_t cell = tile.rows.begin + row - first_row;
    const bool agrees =
        tile.words.empty()
            ? std::bit_cast<uint32_t>(value) == std::bit_cast<uint32_t>(as_feature(cells.number(cell)))
            : cells.texts.at(cell) ==
                  (std::isnan(value) ? "" : tile.words[0]->at(static_cast<size_t>(value)));
    if (!agrees) throw std::logic_error("a feature differs from its cell " + cells.spell(cell));
  }
}

std::string spelt_column(const FileTable& table, const CatalogColumn& column) {
  const uint8_t is_text = column.content == CatalogColumn::Content::text ? 1 : 0;
  const auto source = table.open({.features = {column.name}, .as_words = {is_text}, .exact = {column.name}});
  std::string line = fmt::format("{}{} {}:", column.name, column.is_index ? " (index)" : "",
                                 column.measure.quantity != Quantity::number
                                     ? name_of(column.measure.quantity)
                                     : kind_names.at(static_cast<size_t>(source->kind(0))));
  std::vector<int64_t> starts = source->piece_starts();
  starts.push_back(source->shape().rows);
  ReadBuffers buffers;
  for (size_t piece = 0; piece + 1 < starts.size(); ++piece) {
    const RowRange rows{starts[piece], starts[piece + 1]};
    const Cells cells = source->read_cells(0, rows, buffers);
    if (std::ssize(cells) != rows.size())
      throw std::logic_error("a read gives other rows than were asked for");
    for (int64_t row = 0; row < rows.size(); ++row)
      line.append(1, rows.begin + row == 0 ? ' ' : '|').append(cells.spell(row));
    source->read_features(rows, buffers, [&](const Tile& tile) {
      as_dense_tiles(tile, 1, buffers.densified,
                     [&](const Tile& dense) { check_features(dense, cells, rows.begin); });
    });
  }
  return line;
}

}  // namespace

TextInput::Folder::Folder() : path(std::filesystem::temp_directory_path() / "coppice-text-XXXXXX") {
  if (mkdtemp(path.data()) == nullptr) throw std::runtime_error("cannot make a temporary folder");
}

TextInput::Folder::~Folder() { std::filesystem::remove_all(path); }

TextInput::TextInput(Comm& comm, const std::vector<std::string>& texts, const TextReading& how) {
  std::vector<FoundFile> files;
  for (int index = 0; index < std::ssize(texts); ++index) {
    const std::string name = fmt::format("part{}", index);
    files.push_back({.name = name,
                     .path = folder_.path + "/" + name,
                     .bytes = std::ssize(texts[index]),
                     .inspector = index % comm.size()});
    std::ofstream(files.back().path, std::ios::binary) << texts[index];
  }
  Log log;
  Reading reading{comm, how.data, log, how.threads};
  reading.trained = how.trained;
  reading.is_for_prediction = how.is_for_prediction;
  const bool is_csv = text_format_of(reading, files[0]) == FileFormat::csv;
  tables_ = (is_csv ? describe_csv_files_by : describe_libsvm_files_by)(how.sizes, reading, files, how.hints);
}

std::string TextInput::spelt() const {
  std::string lines;
  for (const auto& table : tables_) {
    Log log;
    const Catalog catalog = table->catalog(log);
    for (size_t position = 0; position < std::min(catalog.columns().size(), most_columns); ++position) {
      try {
        lines += spelt_column(*table, catalog.columns()[position]) + "\n";
      } catch (const InputError& error) {
        lines += fmt::format("refused: {}\n", error.what());
      }
    }
  }
  return lines;
}

std::string read_texts(Comm& comm, const std::vector<std::string>& texts, const TextReading& how) {
  try {
    return TextInput(comm, texts, how).spelt();
  } catch (const InputError& error) {
    return fmt::format("error: {}", error.what());
  }
}

}  // namespace coppice
