#include "io/files/table_logs.h"

#include <filesystem>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "base/error.h"
#include "io/files/input_folders.h"

namespace coppice {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

[[noreturn]] void refuse(const fs::path& table, std::string_view what) {
  throw InputError("{} is {}, so its files are not its rows; export it as plain Parquet, and give that",
                   table.string(), what);
}

bool is_iceberg_table(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder / "metadata", ignored)) {
    if (entry.path().native().ends_with(".metadata.json")) return true;
  }
  return false;
}

// The files of a Delta table's latest version, from a replay of its commits.
std::set<fs::path> current_delta_files(const fs::path& table) {
  std::map<std::string, bool> has_deleted_rows;
  for (int64_t version = 0;; ++version) {
    std::ifstream commit(table / fmt::format("_delta_log/{:020}.json", version));
    if (!commit && version == 0) refuse(table, "a Delta table whose log lacks its first commits");
    if (!commit) break;
    std::map<std::string, bool> added;
    for (std::string line; std::getline(commit >> std::ws, line);) {
      const json action = json::parse(line);
      if (action.contains("remove")) has_deleted_rows.erase(action["remove"].at("path").get<std::string>());
      if (action.contains("add"))
        added[action["add"].at("path")] = !action["add"].value("deletionVector", json()).is_null();
      if (action.value("/metaData/configuration/delta.columnMapping.mode"_json_pointer, "none") != "none")
        refuse(table, "a Delta table whose log renames its columns");
    }
    for (const auto& [path, is_partly_deleted] : added) has_deleted_rows[path] = is_partly_deleted;
  }
  std::set<fs::path> files;
  for (const auto& [path, is_partly_deleted] : has_deleted_rows) {
    if (is_partly_deleted) refuse(table, "a Delta table with deletion vectors");
    if (path.starts_with('/') || path.find(":/") != std::string::npos)
      refuse(table, "a Delta table whose log names files elsewhere");
    files.insert(table / percent_decoded(path));
  }
  return files;
}

// Each folder is looked at once.
class TableLogs {
 public:
  bool is_stale(const fs::path& file) {
    const std::set<fs::path>* current = current_files(file.parent_path());
    return current != nullptr && !current->contains(file);
  }

 private:
  // Null if the folder lies in no such table.
  const std::set<fs::path>* current_files(const fs::path& folder) {
    if (const auto known = by_folder_.find(folder); known != by_folder_.end()) return known->second;
    std::error_code ignored;
    if (fs::is_directory(folder / ".hoodie", ignored)) refuse(folder, "a Hudi table");
    if (!fs::is_directory(folder / "_delta_log", ignored)) {
      if (is_iceberg_table(folder)) refuse(folder, "an Iceberg table");
      return by_folder_[folder] = folder.has_relative_path() ? current_files(folder.parent_path()) : nullptr;
    }
    try {
      return by_folder_[folder] = &(tables_[folder] = current_delta_files(folder));
    } catch (const json::exception&) {
      refuse(folder, "a Delta table whose log is damaged");
    }
  }

  std::map<fs::path, const std::set<fs::path>*> by_folder_;
  std::map<fs::path, std::set<fs::path>> tables_;
};

}  // namespace

void keep_current_files(std::vector<InputFile>& files) {
  TableLogs logs;
  std::erase_if(files, [&](const InputFile& file) {
    const fs::path path = fs::absolute(file.path).lexically_normal();
    return path.extension() == ".parquet" && logs.is_stale(path);
  });
}

}  // namespace coppice
