// What an input's text files settled, told to all ranks.
#pragma once

#include "io/source/file_table.h"

namespace coppice {

// Collective. That of the first text file with rows.
TextRecord settled_text(Comm& comm, std::span<const FoundFile> files, const FileTables& tables);

// For the data.validation and data.test of the job whose data.train settled this.
inline Reading after_training(Reading reading, TextRecord settled) {
  reading.trained = TextMemory{std::move(settled)};
  return reading;
}

}  // namespace coppice
