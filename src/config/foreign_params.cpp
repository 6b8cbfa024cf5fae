#include "config/foreign_params.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace coppice {
namespace {

bool means(const Value& value, std::string_view spelling) {
  const Value other = plain_scalar(spelling);
  if (value.is_number() && other.is_number()) return number_text(value.number) == number_text(other.number);
  return yaml_text(value) == yaml_text(other);
}

}  // namespace

std::span<const ForeignParameter> foreign_parameters() {
  constexpr std::optional<ModelType> both;
  constexpr ModelType boosting = ModelType::boosting;
  constexpr ModelType forest = ModelType::forest;
  static const std::vector<ForeignParameter> table = {
      {"n_jobs", both, {}, "run.threads"},
      {"nthread", both, {}, "run.threads"},
      {"device", both, {}, "run.device"},
      {"n_streams", both},
      {"verbose", both},
      {"verbosity", both},

      {"gpu_id", boosting, {}, "run.device"},
      {"predictor", boosting},
      {"silent", boosting},
      {"validate_parameters", boosting},
      {"use_label_encoder", boosting},
      {"importance_type", boosting},
      {"num_class", boosting},
      {"enable_categorical", boosting},
      {"tree_method", boosting, {"hist", "gpu_hist", "auto"}},
      {"booster", boosting, {"gbtree"}},
      {"sampling_method", boosting, {"uniform"}},
      {"multi_strategy", boosting, {"one_output_per_tree"}},
      {"num_parallel_tree", boosting, {"1"}},
      {"missing", boosting, {"nan"}, "data.missing"},
      {"feature_types", boosting, {"null"}},
      {"feature_weights", boosting, {"null"}},
      {"callbacks", boosting, {"null"}},
      {"boosting_type", boosting, {"gbdt"}},
      {"boosting", boosting, {"gbdt"}},
      {"is_unbalance", boosting, {"false"}, "scale_pos_weight: balanced"},
      {"subsample_for_bin", boosting},
      {"num_threads", boosting, {}, "run.threads"},
      {"device_type", boosting, {}, "run.device"},
      {"force_col_wise", boosting},
      {"force_row_wise", boosting},
      {"deterministic", boosting},

      {"max_batch_size", forest},
      {"output_type", forest},
      {"handle", forest, {"null"}},
      {"max_leaves", forest, {"-1"}},
      {"max_leaf_nodes", forest, {"null"}},
      {"min_weight_fraction_leaf", forest, {"0"}},
      {"ccp_alpha", forest, {"0"}},
      {"monotonic_cst", forest, {"null"}},
      {"warm_start", forest, {"false"}},
  };
  return table;
}

const ForeignParameter* find_foreign_parameter(std::string_view name, ModelType model) {
  for (const ForeignParameter& parameter : foreign_parameters()) {
    if (parameter.name == name && parameter.model.value_or(model) == model) return &parameter;
  }
  return nullptr;
}

void check_harmless(const ForeignParameter& parameter, const Field& field) {
  const auto is_the_value = [&](std::string_view spelling) { return means(field.value, spelling); };
  if (field.is_null() || parameter.harmless.empty() ||
      std::ranges::any_of(parameter.harmless, is_the_value)) {
    return;
  }
  const std::string fix =
      parameter.instead.empty() ? "leave it out" : fmt::format("use {}", parameter.instead);
  field.refuse(fmt::format("{} unless it is {}; {}", not_supported, listed(parameter.harmless), fix));
}

}  // namespace coppice
