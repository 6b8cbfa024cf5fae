// The JSON Schema of a job file, made from the tables that parse it.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "config/foreign_params.h"
#include "config/key_table.h"
#include "config/param_table.h"
#include "config/reference.h"

namespace coppice {
namespace {

using Json = nlohmann::ordered_json;

Json closed_map() { return {{"type", {"object", "null"}}, {"additionalProperties", false}}; }

Json reference_to(std::string_view name) { return {{"$ref", fmt::format("#/definitions/{}", name)}}; }

// Null means the default everywhere.
Json described(const std::string& shape, std::string_view help, std::string_view fallback) {
  const Json parsed = Json::parse(shape);
  Json choices = parsed.contains("anyOf") ? parsed["anyOf"] : Json::array({parsed});
  choices.push_back({{"type", "null"}});
  Json schema = {{"description", help}, {"anyOf", choices}};
  if (fallback != "null") schema["default"] = Json::parse(json_text(plain_scalar(fallback)));
  return schema;
}

Json range_of_values() {
  const Json ends = {{"type", "array"}, {"items", {{"type", "number"}}}, {"minItems", 2}, {"maxItems", 2}};
  return {{"type", "object"},
          {"description", "A range, for search.strategy: random. Both ends are included."},
          {"properties", {{"uniform", ends}, {"log_uniform", ends}, {"int", ends}}},
          {"additionalProperties", false},
          {"maxProperties", 1}};
}

void define_parameters(ModelType model, Json& definitions) {
  Json params = closed_map();
  Json grid = closed_map();
  for (const Parameter& parameter : parameters()) {
    if (!parameter.belongs_to(model)) continue;
    const std::string defined = fmt::format("{}.{}", name_of(model), parameter.name);
    definitions[defined] = described(parameter.type.shape, parameter.help, parameter.fallback.value);
    const Json one = reference_to(defined);
    const Json list = {{"type", "array"}, {"items", one}};
    Names names = parameter.aliases;
    names.insert(names.begin(), parameter.name);
    for (const std::string_view name : names) {
      params["properties"][std::string(name)] = one;
      grid["properties"][std::string(name)] = {{"description", parameter.help},
                                               {"anyOf", {list, one, reference_to("range")}}};
    }
  }
  for (const ForeignParameter& parameter : foreign_parameters()) {
    if (parameter.model.value_or(model) != model) continue;
    const Json note = {{"description", "Accepted where it changes no result."}};
    params["properties"][std::string(parameter.name)] = note;
    grid["properties"][std::string(parameter.name)] = note;
  }
  definitions[fmt::format("{}_params", name_of(model))] = params;
  definitions[fmt::format("{}_grid", name_of(model))] = grid;
}

Json holding(std::string_view key, const Json& schema) { return {{"properties", {{key, schema}}}}; }

Json job_of(ModelType model) {
  const Json grid = reference_to(fmt::format("{}_grid", name_of(model)));
  const Json grids = {{"anyOf", {grid, {{"type", "array"}, {"items", grid}}}}};
  return {{"properties",
           {{"model", holding("params", reference_to(fmt::format("{}_params", name_of(model))))},
            {"search", holding("grid", grids)}}}};
}

Json& section_at(std::string_view path, Json& root) {
  if (path.empty()) return root;
  Json& section = section_at(section_of(path), root)["properties"][std::string(last_name_of(path))];
  if (section.is_null()) section = closed_map();
  return section;
}

}  // namespace

std::string job_json_schema() {
  Json root = {{"$schema", "http://json-schema.org/draft-07/schema#"},
               {"title", "A coppice job"},
               {"type", "object"},
               {"additionalProperties", false}};
  for (const JobKey& key : job_keys()) {
    section_at(key.path, root) = key.binding.read ? described(key.binding.shape, key.help, key.fallback)
                                                  : Json{{"description", key.help}};
  }
  Json& cv = section_at("search.cv", root);
  cv = {{"description", "A number of folds, validation, or a map."},
        {"anyOf", {cv["properties"]["folds"], {{"const", "validation"}}, cv}}};

  Json is_forest = holding("type", {{"const", "forest"}});
  is_forest["type"] = "object";
  is_forest["required"] = {"type"};
  root["if"] = holding("model", is_forest);
  root["if"]["required"] = {"model"};
  root["then"] = job_of(ModelType::forest);
  root["else"] = job_of(ModelType::boosting);

  Json& definitions = root["definitions"];
  definitions["range"] = range_of_values();
  define_parameters(ModelType::boosting, definitions);
  define_parameters(ModelType::forest, definitions);
  return root.dump(2) + "\n";
}

}  // namespace coppice
