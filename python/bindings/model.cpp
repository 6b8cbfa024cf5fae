// The class Model.
#include "base/error.h"
#include "bindings.h"
#include "config/yaml_reader.h"
#include "fitted_model.h"
#include "io/model_file/digest.h"
#include "io/model_file/model_file.h"
#include "io/xgboost/xgboost_calibration.h"
#include "io/xgboost/xgboost_features.h"
#include "io/xgboost/xgboost_json.h"
#include "metrics/local_rows.h"
#include "model/importance.h"
#include "predict/model_inputs.h"

namespace coppice {
namespace {

std::shared_ptr<FittedModel> parsed_model(std::string_view bytes, const std::filesystem::path& name) {
  Model model = parse_model(bytes, name, 1);
  recover_record(model.schema, training_data_of(model));
  return std::make_shared<FittedModel>(std::move(model));
}

// Returns the warnings.
template <class T>
auto filling(void (FittedModel::*fill)(const FittedModel::Call&, std::span<T>) const) {
  return [fill](const FittedModel& model, const MemoryTable& rows,
                const nb::ndarray<T, nb::c_contig, nb::device::cpu>& to, std::optional<int> threads,
                const StopToken* stop) {
    const nb::gil_scoped_release released;
    Log log;
    (model.*fill)({rows, threads, stop, log}, {to.data(), to.size()});
    return log.warnings();
  };
}

template <class T>
auto of_schema(T Schema::* member) {
  return [member](const FittedModel& fitted) { return fitted.model().schema.*member; };
}

std::vector<std::tuple<double, int64_t, double>> use_of_features(const FittedModel& fitted) {
  std::vector<std::tuple<double, int64_t, double>> rows;
  for (const auto& [gain, splits, cover] : feature_use(fitted.model()))
    rows.emplace_back(gain, splits, cover);
  return rows;
}

template <class T>
using Values = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;

// `job` gives the scorer and its parameters.
double score_margins(const FittedModel& fitted, const Job& job, const Values<float>& margins,
                     const Values<float>& labels, const Values<float>& weights,
                     const Values<int64_t>& queries) {
  const Link link = fitted.model().link();
  check_job_fits_task(job, link.task);
  if (margins.size() != labels.size() * link.outputs() || weights.size() != labels.size() ||
      queries.size() != (link.task == Task::ranking ? labels.size() : 0))
    throw InputError("give a label and a weight for each row, and for ranking its qid");
  const LocalRows rows({labels.data(), labels.data() + labels.size()},
                       {weights.data(), weights.data() + weights.size()}, {queries.data(), queries.size()});
  return rows.score(job.search.value().scoring.at(0), link, {margins.data(), margins.size()},
                    job.stated_params());
}

std::vector<std::vector<int32_t>> statistic_sources(const FittedModel& fitted) {
  const Schema& schema = fitted.model().schema;
  std::vector<std::vector<int32_t>> sources;
  for (size_t table = 0; schema.statistics && table < schema.statistics->tables.size(); ++table) {
    const CategoryPair pair = schema.statistics->tables[table].of;
    std::vector<int32_t> own = {schema.categories[pair.first].feature};
    if (pair.second >= 0) own.push_back(schema.categories[pair.second].feature);
    sources.insert(sources.end(), schema.statistics->width, own);
  }
  return sources;
}

nb::bytes exported(const FittedModel& fitted, bool uncalibrated) {
  std::string json;
  write_xgboost_json(without_calibration(fitted.model(), uncalibrated, "pass uncalibrated=True for those"),
                     true, [&](std::string_view text) { json += text; });
  return nb::bytes(json.data(), json.size());
}

}  // namespace

void bind_model(nb::module_& module) {
  using namespace nb::literals;
  using Path = const std::filesystem::path&;
  using Self = const FittedModel&;
  nb::class_<FittedModel> model(module, "Model");
  model.def_static(
           "read", [](Path path) { return parsed_model(read_model_bytes(path), path); }, WithoutGil())
      .def_static(
          "parse",
          [](const nb::bytes& bytes) { return parsed_model({bytes.c_str(), bytes.size()}, "the pickle"); })
      .def(
          "write", [](Self self, Path path) { write_model(path, self.model(), 1); }, WithoutGil())
      .def(
          "digest", [](Self self) { return model_digest(self.model(), 1); }, WithoutGil())
      .def("feature_use", &use_of_features)
      .def("gain_shares", [](Self self) { return mean_gain_shares(self.model()); })
      .def("xgboost_json", &exported)
      .def("job_json",
           [](Self self) {
             return json_text(read_yaml(self.model().job, {std::make_shared<std::string>("job")}));
           })
      .def_prop_ro("type", [](Self self) { return name_of(self.model().type); })
      .def("score", &score_margins)
      .def_prop_ro("task", [](Self self) { return name_of(self.model().schema.task); })
      .def_prop_ro("offset",
                   [](Self self) -> std::optional<std::tuple<std::string, bool>> {
                     const std::optional<OffsetColumn>& column = self.model().schema.offset;
                     return column ? std::optional(std::tuple(column->name, column->is_exposure))
                                   : std::nullopt;
                   })
      .def_prop_ro("outputs", [](Self self) { return self.model().link().outputs(); })
      .def_prop_ro("threshold", [](Self self) { return self.model().threshold; })
      .def_prop_ro("is_from_sql", [](Self self) { return self.model().schema.inputs.is_from_sql; })
      .def_prop_ro("feature_names", of_schema(&Schema::feature_names))
      .def_prop_ro("inputs", [](Self self) { return self.model().schema.input_names().size(); })
      .def_prop_ro("statistic_sources", &statistic_sources)
      .def_prop_ro("numbered_columns", of_schema(&Schema::numbered_columns))
      .def_prop_ro("classes", of_schema(&Schema::classes))
      .def_prop_ro("positive_class", of_schema(&Schema::positive_class));
  const auto def_filling = [&](const char* name, auto member) {
    model.def(name, filling(member), "rows"_a, "to"_a.noconvert(), "threads"_a.none(), "stop"_a.none());
  };
  def_filling("predict", &FittedModel::predict);
  def_filling("margins", &FittedModel::margins);
  def_filling("explain", &FittedModel::explain);
  def_filling("encode", &FittedModel::encode);
}

}  // namespace coppice
