// coppice export.
#include <algorithm>
#include <array>
#include <filesystem>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output_file.h"
#include "cli/predict_models.h"
#include "cli/root_rank.h"
#include "io/xgboost/xgboost_calibration.h"
#include "io/xgboost/xgboost_features.h"
#include "io/xgboost/xgboost_json.h"
#include "output/console/terminal.h"

namespace coppice {
namespace {

namespace fs = std::filesystem;

// XGBoost chooses its parser by the extension.
void check_extension(const std::string& output) {
  if (fs::path(output).extension() != ".json")
    throw InputError("--output {} must name a file that ends in .json", in_quotes(output));
}

std::string what_it_predicts(const Model& model) {
  const Schema& schema = model.schema;
  if (!has_classes(schema.task)) return in_quotes(schema.label_name);
  if (schema.task == Task::multiclass)
    return fmt::format("the probability of each of {} classes", schema.classes.size());
  return fmt::format("the probability of the class {}", in_quotes(schema.classes[schema.positive_class]));
}

// What XGBoost does not do by itself.
std::string notes_on(const Model& model, bool for_treelite) {
  const Schema& schema = model.schema;
  const std::vector<XgboostFeature> features = xgboost_features(model);
  std::string notes;
  const auto [ours, theirs] =
      std::ranges::mismatch(schema.feature_names, features, {}, {}, &XgboostFeature::name);
  if (theirs != features.end()) {
    notes += fmt::format("Some features have other names, such as {} for {}.\n", in_quotes(theirs->name),
                         in_quotes(*ours));
  }
  if (!schema.categories.empty()) {
    notes += fmt::format(
        "Give categorical features, such as {}, as {}.\n",
        in_quotes(schema.feature_names[schema.categories[0].feature]),
        for_treelite
            ? "codes, and never as pandas categories"
            : "codes, or as pandas categories to XGBoost 3.1 or later. For Treelite, add --treelite");
  }
  if (!schema.missing.empty())
    notes +=
        fmt::format("Give numbers that mean missing, such as {}, as NaN.\n", number_text(schema.missing[0]));
  if (schema.offset)
    notes += fmt::format("Give {}{} as base_margin.\n", schema.offset->is_exposure ? "the logarithm of " : "",
                         in_quotes(schema.offset->name));
  if (schema.statistics)
    notes += "Its last features are category statistics, which only coppice encode gives.\n";
  if (!schema.quantiles.empty())
    notes += "Sort each row's quantiles, as coppice does, so that they never cross.\n";
  if (schema.inputs.is_sparse) notes += "It takes sparse rows, so it reads NaN as zero.\n";
  if (schema.inputs.is_from_sql) notes += "It takes the rows that its SQL step gives.\n";
  return notes + "coppice encode writes any rows as the numbers that it takes.\n";
}

}  // namespace

void execute(Comm& comm, const ExportCommand& command, const Stopwatch& since_start) {
  Console console = make_console(comm, command.quiet, since_start);
  Log log = console.log();
  check_extension(command.output);
  const GivenModels given = load_models(comm, command.model, "export", 1, log);
  const Model model =
      without_calibration(given.models.front(), command.is_uncalibrated, "add --uncalibrated for those");
  const DoomedFiles doomed = DoomedFiles::of_output(comm, command.output, {.models = &given});
  on_root(comm, [&] {
    AtomicFile file(doomed.output());
    write_xgboost_json(model, !command.for_treelite, [&](std::string_view text) { file.write(text); });
    file.commit();
    console.print(fmt::format("Wrote {}, which predicts {}.\n{}", printable(command.output),
                              what_it_predicts(model), notes_on(model, command.for_treelite)));
  });
}

}  // namespace coppice
