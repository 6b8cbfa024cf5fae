// coppice export.
#include <algorithm>
#include <array>
#include <filesystem>

#include "app/commands.h"
#include "app/output_file.h"
#include "app/root_rank.h"
#include "base/error.h"
#include "base/text.h"
#include "model/model_file.h"
#include "model/xgboost_description.h"
#include "model/xgboost_json.h"
#include "report/results.h"
#include "report/terminal.h"
#include "source/variables.h"

namespace coppice {
namespace {

namespace fs = std::filesystem;

// XGBoost chooses its parser by the extension.
void check_extension(const std::string& output) {
  if (fs::path(output).extension() != ".json")
    throw InputError("--output {} must name a file that ends in .json", in_quotes(output));
}

fs::path find_model(const std::string& given) {
  fs::path path = expand_variables(given);
  std::error_code ignored;
  if (!fs::is_directory(path, ignored)) return path;
  if (!fs::exists(path / model_file_name, ignored) && fs::exists(path / searches_file_name, ignored)) {
    throw InputError("{} holds several searches, and export takes one model; give one of its subfolders",
                     in_quotes(given));
  }
  return path / model_file_name;
}

std::string what_it_predicts(const Model& model) {
  const Schema& schema = model.schema;
  if (schema.task == Task::regression) return in_quotes(schema.label_name);
  if (schema.task == Task::multiclass)
    return fmt::format("the probability of each of {} classes", schema.classes.size());
  return fmt::format("the probability of the class {}", in_quotes(schema.classes[schema.positive_class]));
}

// What XGBoost does not do by itself.
std::string notes_on(const Schema& schema) {
  std::string notes;
  const std::vector<std::string> names = xgboost_feature_names(schema.feature_names);
  if (const auto [ours, theirs] = std::ranges::mismatch(schema.feature_names, names); theirs != names.end()) {
    notes += fmt::format("Feature names that XGBoost forbids were changed, such as {} to {}.\n",
                         in_quotes(*ours), in_quotes(*theirs));
  }
  if (!schema.categories.empty()) {
    notes += fmt::format(
        "Give categorical features, such as {}, as the codes in the model's attribute 'coppice'.\n",
        in_quotes(schema.feature_names[schema.categories[0].feature]));
  }
  if (!schema.missing.empty())
    notes +=
        fmt::format("Give numbers that mean missing, such as {}, as NaN.\n", number_text(schema.missing[0]));
  return notes.empty() ? notes : notes + "docs/export.md has a function that prepares rows.\n";
}

}  // namespace

void execute(Comm& comm, const ExportCommand& command, const Stopwatch& since_start) {
  Console console = make_console(comm, command.quiet, since_start);
  on_root(comm, [&] {
    const fs::path path = find_model(command.model);
    check_extension(command.output);
    const Model model = parse_model(read_model_bytes(path), path, 1);
    const std::unique_ptr<AtomicFile> file = open_output_file(command.output, std::array{path});
    write_xgboost_json(model, [&](std::string_view text) { file->write(text); });
    file->commit();
    console.print(fmt::format("Wrote {}, which predicts {}.\n{}", printable(command.output),
                              what_it_predicts(model), notes_on(model.schema)));
  });
}

}  // namespace coppice
