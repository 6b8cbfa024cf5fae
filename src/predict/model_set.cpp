#include "predict/model_set.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/text.h"
#include "model/statistic_features.h"
#include "predict/held_rows.h"

namespace coppice {
namespace {

[[noreturn]] void refuse_mixture(std::string_view difference) {
  throw InputError("the models in this folder differ in their {}; predict with each subfolder by itself",
                   difference);
}

void check_of_one_job(const Schema& first, const Schema& other) {
  const auto column_of = [](const Schema& schema) { return schema.subset.value_or(Subset()).column; };
  if (!std::ranges::equal(other.input_names(), first.input_names())) refuse_mixture("features");
  if (other.categories != first.categories) refuse_mixture("categories");
  if (other.offset != first.offset || other.quantiles != first.quantiles)
    refuse_mixture("offsets or quantiles");
  if (other.inputs != first.inputs) refuse_mixture("inputs");
  if (column_of(other) != column_of(first)) refuse_mixture("data.for_each");
}

// The rows of one subset may lack some classes.
std::vector<std::string> all_classes(std::span<const Model* const> models) {
  std::vector<std::string> classes = models[0]->schema.classes;
  const size_t of_first = classes.size();
  for (const Model* model : models) {
    for (const std::string& name : model->schema.classes) {
      if (std::ranges::find(classes, name) == classes.end()) classes.push_back(name);
    }
  }
  if (classes.size() > of_first) std::ranges::sort(classes, natural_less);
  return classes;
}

std::vector<OutputColumn> shap_columns(const Schema& schema, std::span<const std::string> classes,
                                       const std::string& prefix) {
  std::vector<OutputColumn> columns;
  const auto add_output = [&](const std::string& start) {
    for (const std::string& feature : schema.feature_names)
      columns.push_back({start + feature, CellKind::float32});
    columns.push_back({start + "bias", CellKind::float32});
  };
  if (!schema.quantiles.empty()) {
    for (const double alpha : schema.quantiles)
      add_output(fmt::format("{}shap_{}_", prefix, number_text(alpha)));
  } else if (schema.task != Task::multiclass) {
    add_output(prefix + "shap_");
  } else {
    for (const std::string& name : classes) add_output(fmt::format("{}shap_{}_", prefix, name));
  }
  return columns;
}

}  // namespace

ModelSet::ModelSet(std::vector<Model> models, Options options)
    : options_(options),
      form_(options.shap ? TileForm::dense : TileForm::as_stored),
      models_(std::move(models)),
      schema_(models_[0].schema) {
  if (!options.by_subset) schema_.subset.reset();
  std::vector<std::vector<const Model*>> by_label;
  for (const Model& model : models_) {
    check_of_one_job(models_[0].schema, model.schema);
    if (options.shap && model.schema.feature_names != schema_.feature_names)
      refuse_mixture("category statistics");
    if (model.schema.statistics) form_ = TileForm::numbered;
    if (schema_.subset) subset_of_value_.try_emplace(model.schema.subset->value, subset_of_value_.size());
    const auto known = std::ranges::find(by_label, model.schema.label_name,
                                         [](const auto& same) { return same[0]->schema.label_name; });
    (known == by_label.end() ? by_label.emplace_back() : *known).push_back(&model);
  }
  subset_values_.resize(subset_of_value_.size());
  for (const auto& [value, subset] : subset_of_value_) subset_values_[subset] = value;
  subset_spellings_.emplace(subset_values_);
  for (const auto& same : by_label)
    add_label(same, by_label.size() > 1 ? same[0]->schema.label_name + "_" : "");
  if (!options.shap) models_.clear();
}

void ModelSet::add_label(std::span<const Model* const> models, const std::string& prefix) {
  const Schema& first = models[0]->schema;
  const std::vector<std::string> classes = all_classes(models);
  Label label{PredictionColumns(classes, options_.format, prefix, first.quantiles)};
  for (const Model* model : models) {
    const Schema& own = model->schema;
    if (own.classes.empty() != classes.empty() || (options_.shap && own.task != first.task)) {
      refuse_mixture("tasks");
    }
    Member member{.predictor = Predictor(*model), .link = model->link()};
    if (options_.shap) member.explainer.emplace(*model);
    if (form_ == TileForm::numbered) member.schema = std::make_shared<const Schema>(own);
    for (const std::string& name : own.classes) {
      member.class_positions.push_back(static_cast<int>(std::ranges::find(classes, name) - classes.begin()));
    }
    if (schema_.subset) member.subset = subset_of_value_.at(own.subset->value);
    label.members.push_back(std::move(member));
  }
  std::ranges::copy(label.predicted.columns(), std::back_inserter(columns_));
  if (options_.shap) {
    const std::vector<OutputColumn> shap = shap_columns(first, classes, prefix);
    label.shap_columns = shap.size();
    std::ranges::copy(shap, std::back_inserter(columns_));
  }
  labels_.push_back(std::move(label));
}

std::optional<std::string> ModelSet::subset_column() const {
  return schema_.subset ? std::optional(schema_.subset->column) : std::nullopt;
}

bool ModelSet::subsets_are_text() const { return cells_spelt_as(subset_values_).kind == CellKind::text; }

std::vector<std::vector<int64_t>> ModelSet::rows_by_subset(int64_t rows, const Cells& subsets) const {
  if (!schema_.subset) {
    std::vector<std::vector<int64_t>> all(1, std::vector<int64_t>(rows));
    std::iota(all[0].begin(), all[0].end(), 0);
    return all;
  }
  std::vector<std::vector<int64_t>> by_subset(subset_of_value_.size());
  for (int64_t row = 0; row < rows; ++row) {
    const std::string value = subsets.spell(row);
    const auto known = subset_of_value_.find(value);
    const auto subset = known != subset_of_value_.end() ? known->second : subset_spellings_->find(value);
    if (subset) by_subset[*subset].push_back(row);
  }
  return by_subset;
}

void ModelSet::explain(const Member& member, std::span<const float> values, std::span<const int64_t> rows,
                       std::span<const float> offsets, std::span<Cells> columns) const {
  const std::vector<float> shap = member.explainer->values(values, 1);
  const size_t width = schema_.feature_names.size() + 1;
  const size_t outputs = member.link.outputs();
  for (size_t output = 0; output < outputs; ++output) {
    const size_t position = member.link.task == Task::multiclass ? member.class_positions[output] : output;
    for (size_t feature = 0; feature < width; ++feature) {
      std::vector<double>& column = columns[position * width + feature].reals;
      for (size_t i = 0; i < rows.size(); ++i)
        column[rows[i]] = shap[(i * outputs + output) * width + feature];
    }
    std::vector<double>& bias = columns[position * width + width - 1].reals;
    for (size_t i = 0; i < rows.size() && !offsets.empty(); ++i)
      bias[rows[i]] = static_cast<float>(bias[rows[i]]) + offsets[rows[i]];
  }
}

int64_t ModelSet::apply(const Tile& rows, const Cells& subsets, std::span<const float> offsets,
                        std::vector<Cells>& columns) const {
  const int64_t features = std::ssize(schema_.input_names());
  const int64_t count = rows.rows.size();
  const std::vector<std::vector<int64_t>> by_subset = rows_by_subset(count, subsets);
  std::vector<size_t> models_of_row(count);
  HeldRows gathered(features);
  for (const Label& label : labels_) {
    PredictionCells cells(label.predicted, count);
    std::vector<Cells> shap(label.shap_columns, Cells::missing(CellKind::float32, count));
    for (const Member& member : label.members) {
      const std::vector<int64_t>& own = by_subset[member.subset];
      if (own.empty()) continue;
      Tile tile = rows;
      if (std::ssize(own) < count) {
        gathered.clear();
        for (const int64_t row : own) gathered.add(part_of(rows, {row, row + 1}, features));
        tile = gathered.tile();
      }
      std::span values(tile.values, tile.is_sparse() ? 0 : own.size() * features);
      const std::vector<float> widened =
          member.schema ? features_from_numbered(*member.schema, values) : std::vector<float>();
      if (member.schema) values = widened;
      std::vector<float> margins =
          tile.is_sparse()
              ? member.predictor.margins({{tile.row_starts, own.size() + 1}, tile.features, tile.values}, 1)
              : member.predictor.margins(values, 1);
      for (size_t at = 0; at < margins.size() && !offsets.empty(); ++at)
        margins[at] += offsets[own[at % own.size()]];
      for (size_t i = 0; i < own.size(); ++i) {
        cells.set(own[i], member.link, &margins[i], std::ssize(own), member.class_positions);
        ++models_of_row[own[i]];
      }
      if (member.explainer) explain(member, values, own, offsets, shap);
    }
    cells.move_to_end_of(columns);
    std::ranges::move(shap, std::back_inserter(columns));
  }
  return std::ranges::count_if(models_of_row, [&](size_t models) { return models < labels_.size(); });
}

}  // namespace coppice
