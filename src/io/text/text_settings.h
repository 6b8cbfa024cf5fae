// What is known of text files before they are opened: what must be followed, and what only breaks ties.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/source/file_table.h"

namespace coppice {

struct TextSettings {
  explicit TextSettings(const Reading& reading);

  CsvSpec told;
  CsvSpec remembered;  // what the job stated of its training files
  TextRecord settled;
  bool is_later = false;  // than the training files
  bool is_for_prediction = false;

  // These are the job's data.test or data.validation, so its keys speak of them too.
  bool is_jobs_own() const { return is_later && !is_for_prediction; }
  const std::optional<std::vector<std::string>>& missing() const {
    return told.missing ? told.missing : remembered.missing;
  }
  const ColumnType* declared_type(const std::string& name) const;  // in either, or null
};

}  // namespace coppice
