#include "cli/predict_models.h"

#include <algorithm>
#include <fstream>

#include "base/error.h"
#include "base/text.h"
#include "cli/root_rank.h"
#include "io/model_file/model_file.h"
#include "io/source/catalog.h"
#include "io/source/variables.h"
#include "output/files/result_files.h"
#include "predict/model_inputs.h"

namespace coppice {
namespace {

namespace fs = std::filesystem;

// Only other cells hold commas, quotes or line breaks.
std::vector<std::string> first_column(const fs::path& csv) {
  std::ifstream file(csv, std::ios::binary);
  std::vector<std::string> cells;
  bool in_quoted_cell = false;
  for (std::string line; std::getline(file, line);) {
    std::string cell = line.substr(0, line.find_first_of(",\r"));
    std::erase(cell, '"');
    if (!in_quoted_cell && !cell.empty()) cells.push_back(cell);
    if (std::ranges::count(line, '"') % 2 == 1) in_quoted_cell = !in_quoted_cell;
  }
  return cells;
}

std::vector<fs::path> models_listed_in(const fs::path& list, Log& log) {
  const std::vector<std::string> folders = first_column(list);
  const auto is_subfolder = [](const std::string& name) {
    return name != ".." && name.find('/') == std::string::npos;
  };
  if (folders.empty() || folders[0] != "folder" || !std::ranges::all_of(folders, is_subfolder)) {
    throw InputError(
        "{} is not the list of subfolders that coppice run writes; run the job again, or name one "
        "search's subfolder as the model",
        list.string());
  }
  std::vector<fs::path> models;
  std::vector<std::string> lacking;
  std::error_code ignored;
  for (const std::string& folder : std::span(folders).subspan(1)) {
    const fs::path model = list.parent_path() / folder / model_file_name;
    if (fs::exists(model, ignored)) {
      models.push_back(model);
    } else {
      lacking.push_back(folder);
    }
  }
  if (models.empty()) {
    throw InputError("none of the searches in {} has a {}; run the job to its end, with search.refit on",
                     list.string(), model_file_name);
  }
  if (!lacking.empty())
    log.warn(fmt::format("no {} in the subfolders {}, so they predict nothing", model_file_name,
                         some_names(lacking)));
  return models;
}

}  // namespace

GivenModels load_models(Comm& comm, const std::string& given, std::string_view one_for, int threads,
                        Log& log) {
  GivenModels loaded;
  std::vector<fs::path> paths;
  on_root(comm, [&] {
    const fs::path path = expand_variables(given);
    const fs::path list = path / searches_file_name;
    std::error_code ignored;
    loaded.are_searches = fs::exists(list, ignored);
    if (loaded.are_searches && !one_for.empty()) {
      throw InputError("{} holds several searches, and {} takes one model; give one of its subfolders",
                       in_quotes(given), one_for);
    }
    paths = loaded.are_searches
                ? models_listed_in(list, log)
                : std::vector{fs::is_directory(path, ignored) ? path / model_file_name : path};
    loaded.files = paths;
    if (loaded.are_searches) loaded.files.push_back(list);
  });
  loaded.are_searches = comm.max(int64_t{loaded.are_searches}) != 0;
  paths.resize(comm.max(std::ssize(paths)));
  for (const fs::path& own : paths) {
    std::string path = own;
    std::string bytes;
    on_root(comm, [&] { bytes = read_model_bytes(path); });
    comm.broadcast(path);
    comm.broadcast(bytes);
    comm.agree([&] { loaded.models.push_back(parse_model(bytes, path, threads)); });
  }
  loaded.trained_on = training_data_of(loaded.models.front());
  for (Model& model : loaded.models) recover_record(model.schema, loaded.trained_on);
  return loaded;
}

}  // namespace coppice
