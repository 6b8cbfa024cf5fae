#include "config/document.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "config/key_table.h"
#include "config/param_table.h"
#include "config/yaml_reader.h"

namespace coppice {
namespace {

using Kind = Value::Kind;

// `cv: 3` is `cv: {folds: 3}`, so an override of search.cv.shuffle keeps the count.
void expand_fold_count(Value& document) {
  Value* cv = document.find("search.cv");
  if (cv == nullptr || cv->is(Kind::map) || cv->is(Kind::null)) return;
  const std::string_view key = cv->text == "validation" ? "kind" : "folds";
  *cv = {.kind = Kind::map, .entries = {{text_scalar(key, cv->place), *cv}}, .place = cv->place};
}

void apply_override(std::string_view assignment, Value& document) {
  const Place place{std::make_shared<const std::string>("--set " + in_quotes(assignment))};
  const std::size_t equals = assignment.find('=');
  const std::string path = fmt::format("{}.", assignment.substr(0, equals));
  constexpr int most_names = 8;
  if (equals == assignment.npos || path.starts_with('.') || path.find("..") != path.npos ||
      std::ranges::count(path, '.') > most_names) {
    place.refuse("write KEY=VALUE with a dotted key, as in --set model.params.max_depth=4");
  }
  const std::string_view text = assignment.substr(equals + 1);
  if (text.starts_with('#'))
    place.refuse("YAML takes a value that starts with # for a comment; put it in quotes");

  Value* target = &document;
  for (std::size_t begin = 0, end = 0; begin < path.size(); begin = end + 1) {
    end = path.find('.', begin);
    if (target->is(Kind::null)) *target = {.kind = Kind::map, .place = place};
    if (!target->is(Kind::map)) {
      place.refuse(fmt::format("{} is not a map, so it has no keys to set; set all of it",
                               in_quotes(path.substr(0, begin - 1))));
    }
    const std::string name = path.substr(begin, end - begin);
    if (target->find(name) == nullptr) target->entries.push_back({plain_scalar(name, place), {}});
    target = target->find(name);
  }
  *target = read_yaml(text, place);
}

// The names directly inside a section; none if the path is no section.
Names names_in(std::string_view section) {
  Names names;
  for (const JobKey& key : job_keys()) {
    for (std::string_view path = key.path; !path.empty(); path = section_of(path)) {
      const std::string_view name = last_name_of(path);
      if (section_of(path) == section && std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  return names;
}

// A known name in the wrong section is usually a slip of indentation.
std::string advice_for(std::string_view name, const Names& known) {
  if (const JobKey* key = find_key_named(name)) return where_it_belongs(key->path);
  if (name == "cv") return where_it_belongs("search.cv");
  if (name == "csv") return where_it_belongs("data.csv");
  if (!name.empty() && !names_in(name).empty()) return where_it_belongs(name);
  if (find_parameter(name, ModelType::boosting) != nullptr ||
      find_parameter(name, ModelType::forest) != nullptr) {
    return "a parameter belongs inside model.params or search.grid";
  }
  return suggestion(name, known);
}

void check_section(const Value& map, const std::string& section) {
  const Names known = names_in(section);
  if (known.empty() || map.is(Kind::null)) return;
  if (!map.is(Kind::map)) Field{map, section}.expected("a map with keys among " + listed(known, "and"));
  for (const auto& [key, value] : map.entries) {
    const std::string path = section.empty() ? key.text : section + "." + key.text;
    if (std::ranges::count(known, key.text) == 0) {
      key.place.refuse(fmt::format("unknown key {}{}; {}", in_quotes(key.text),
                                   section.empty() ? "" : " in " + section, advice_for(key.text, known)));
    }
    check_section(value, path);
  }
}

}  // namespace

Value overridden_and_checked(Value document, const std::vector<std::string>& overrides) {
  for (const std::string& assignment : overrides) {
    if (assignment.starts_with("search.cv.")) expand_fold_count(document);
    apply_override(assignment, document);
  }
  expand_fold_count(document);
  check_section(document, "");
  return document;
}

Value value_at(const Value& document, std::string_view path) {
  if (const Value* value = document.find(path)) return *value;
  return {.place = path.empty() ? Place{document.place.source} : value_at(document, section_of(path)).place};
}

}  // namespace coppice
