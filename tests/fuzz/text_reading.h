// Reads texts as the files of one input, and spells out what came of it.
#pragma once

#include <string>
#include <vector>

#include "io/source/file_table.h"
#include "io/text/text_scan.h"

namespace coppice {

struct TextReading {
  DataSpec data;
  ColumnHints hints{.label = "y"};
  TextScanSizes sizes;
  int threads = 1;
  std::optional<TextMemory> trained;
  bool is_for_prediction = false;
};

// Texts as files named part0, part1 and so on. Each rank has copies of its own.
class TextInput {
 public:
  // Collective. Throws InputError.
  TextInput(Comm& comm, const std::vector<std::string>& texts, const TextReading& how);

  const FileTable& table(std::size_t file = 0) const { return *tables_.at(file); }

  // A line for each column of each file, such as "a int: 1|2|", or with the error of opening it.
  // Throws std::logic_error if a column's features differ from its cells.
  std::string spelt() const;

 private:
  struct Folder {
    Folder();
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;
    ~Folder();

    std::string path;
  };

  Folder folder_;
  FileTables tables_;
};

// TextInput::spelt, or the error of describing the files.
std::string read_texts(Comm& comm, const std::vector<std::string>& texts, const TextReading& how);

}  // namespace coppice
