#include "dataset/job_tables.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "dataset/starting_model.h"
#include "dataset/table_sample.h"
#include "io/source/text_record.h"
#include "table/open_table.h"

namespace coppice {
namespace {

size_t add_column(Roles& roles, const std::string& name, CellUse use = CellUse::role) {
  for (size_t position = 0; position < roles.names.size(); ++position) {
    if (roles.names[position] == name && roles.uses[position] == use) return position;
  }
  roles.names.push_back(name);
  roles.uses.push_back(use);
  return roles.names.size() - 1;
}

std::optional<size_t> add_if_named(Roles& roles, const std::optional<std::string>& name) {
  return name ? std::optional(add_column(roles, *name)) : std::nullopt;
}

// Only the training rows are split, and validation rows are written out only as a fold.
Roles roles_in(InputRole input, const Job& job) {
  Roles roles;
  const auto add_roles = [&](bool of_all_inputs) {
    for_each_role([&](size_t role, const auto& rule) {
      if (rule.is_for_all_inputs == of_all_inputs)
        roles.by_role[role] = add_if_named(roles, rule.column_in(job));
    });
  };
  for (const std::string& label : job.data.labels()) roles.labels.push_back(add_column(roles, label));
  add_roles(true);
  roles.for_each = add_if_named(roles, job.data.for_each);
  const bool writes_validation =
      job.search && job.search->oof_predictions && job.search->cv.kind == FoldKind::validation;
  if (input != InputRole::validation || writes_validation) {
    for (const std::string& name : job.data.keep)
      roles.kept.push_back(add_column(roles, name, CellUse::copy));
  }
  if (input == InputRole::train) add_roles(false);
  return roles;
}

JobTable with_rows(JobTable input, const DataSpec& data, const std::vector<std::string>& paths) {
  if (input.table.rows() > 0) return input;
  if (data.sql_per_file) {
    throw InputError("data.sql_per_file gives no rows for {} ({}); check the query's conditions and joins",
                     input.key(), some_names(paths));
  }
  throw InputError("{} ({}) has no rows; give it some", input.key(), some_names(paths));
}

JobTable open_train(const Reading& reading, const Input& input, const Job& job, int max_bin) {
  const DataSpec& data = job.data;
  Roles roles = roles_in(InputRole::train, job);
  TableRequest request{.exact = roles.names,
                       .missing = data.missing,
                       .label = data.label,
                       .uses = roles.uses,
                       .max_category_codes = value_bins_for(max_bin)};
  for (const std::string& label : data.label_list) {
    if (std::ranges::count(data.features, label) == 0) continue;
    throw InputError("data.features lists the label {}; take it out", in_quotes(label));
  }
  FeatureChoice choice{
      data.features, data.drop, data.label, {roles.names.begin() + 1, roles.names.end()}, data.categorical};
  std::erase_if(choice.categorical,
                [&](const std::string& name) { return std::ranges::count(data.label_list, name) > 0; });
  Table table = open_table(reading, input, request, choice);
  if (job.start && table.rows() > 0) {
    const Schema& old = job.start->schema;
    check_same_features(*job.start, table.feature_names());
    if (job.task_hint.counts_features && !std::ranges::equal(table.feature_names(), old.feature_names)) {
      throw InputError(
          "model.init_from has its features in another order than data.train, so a constraint by position "
          "could "
          "mean either; give the constraint the features' names");
    }
    request.features = old.feature_names;
    request.numbered_columns = old.numbered_columns;
    request.categories = old.categories;
    request.inputs = old.inputs;
    table = open_table(reading, input, request).with_catalog(table.catalog());
  }
  return with_rows({InputRole::train, std::move(table), std::move(roles)}, data, data.train);
}

JobTable open_like(const JobTable& train, const Reading& reading, const Input& input, InputRole role,
                   const Job& job) {
  Roles roles = roles_in(role, job);
  TableRequest request{.features = train.table.feature_names(),
                       .exact = roles.names,
                       .missing = job.data.missing,
                       .label = job.data.label,
                       .numbered_columns = train.table.numbered_columns(),
                       .categories = train.table.categories(),
                       .inputs = train.table.inputs(),
                       .uses = roles.uses};
  if (role == InputRole::test) request.lacks_label = unlabelled_test_advice;
  for (size_t column = 0; column < roles.names.size(); ++column) {  // they are the first of train's
    if (roles.uses[column] == CellUse::role) request.trained[column] = train.table.as_trained(column);
  }
  Table table = open_table(after_training(reading, train.table.inputs().text), input, request);
  return with_rows({role, std::move(table), std::move(roles)}, job.data,
                   role == InputRole::test ? job.data.test : job.data.validation);
}

}  // namespace

int value_bins_for(int max_bin) { return std::clamp(max_bin, 1, max_codes - 1); }

JobTables open_job_tables(const Reading& reading, const JobInputs& inputs, const Job& job, int max_bin) {
  JobTables tables;
  tables.push_back(open_train(reading, inputs.train, job, max_bin));
  if (inputs.validation) {
    tables.push_back(open_like(tables.front(), reading, *inputs.validation, InputRole::validation, job));
  }
  if (inputs.test) tables.push_back(open_like(tables.front(), reading, *inputs.test, InputRole::test, job));
  for (JobTable& table : tables) table.kept_text_bytes = sample_kept_text(reading, table);
  return tables;
}

}  // namespace coppice
