#include "config/reference.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "config/foreign_params.h"
#include "config/key_table.h"
#include "config/param_table.h"

namespace coppice {
namespace {

struct Row {
  std::string_view name;
  std::string_view accepts;
  std::string fallback;  // empty: none
  std::string help;
};

struct Table {
  std::string_view title;
  std::vector<Row> rows;
};

std::string fallback_text(std::string_view value, std::string_view meaning) {
  if (!meaning.empty()) return std::string(meaning);
  return value == "null" ? "" : fmt::format("`{}`", value);
}

Table parameter_table(std::string_view title, std::optional<ModelType> model) {
  Table table{title};
  for (const Parameter& parameter : parameters()) {
    if (parameter.model != model) continue;
    std::string help(parameter.help);
    if (!parameter.aliases.empty()) help += fmt::format(" Also called {}.", listed(parameter.aliases));
    table.rows.push_back({parameter.name, parameter.type.accepts,
                          fallback_text(parameter.fallback.value, parameter.fallback.meaning), help});
  }
  return table;
}

std::vector<Table> tables() {
  Table keys{"Job keys"};
  for (const JobKey& key : job_keys()) {
    keys.rows.push_back({key.path, key.binding.accepts, fallback_text(key.fallback, key.fallback_meaning),
                         std::string(key.help)});
  }
  return {keys, parameter_table("Parameters of both models", std::nullopt),
          parameter_table("Boosting parameters", ModelType::boosting),
          parameter_table("Forest parameters", ModelType::forest)};
}

// Breaks lines at spaces.
std::string wrapped(std::string_view text, std::string_view indent, std::size_t width) {
  std::string lines;
  while (!text.empty()) {
    const std::size_t room = width - indent.size();
    const std::size_t end = std::min(text.size() <= room ? text.npos : text.rfind(' ', room), text.size());
    lines += fmt::format("{}{}\n", indent, text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

std::string foreign_markdown() {
  std::string text =
      "\n## Pasted parameters\n\n"
      "These parameters of XGBoost, scikit-learn and cuML are accepted, with a note, where they change no\n"
      "result. Null is always accepted, and a value that is not listed is refused.\n\n"
      "| name | model | accepted values |\n|---|---|---|\n";
  for (const ForeignParameter& parameter : foreign_parameters()) {
    text += fmt::format("| `{}` | {} | {}{} |\n", parameter.name,
                        parameter.model ? name_of(*parameter.model) : "both",
                        parameter.harmless.empty() ? "any" : listed(parameter.harmless),
                        parameter.instead.empty() ? "" : fmt::format("; see `{}`", parameter.instead));
  }
  return text;
}

}  // namespace

std::string job_reference_text() {
  std::string text;
  for (const Table& table : tables()) {
    text += fmt::format("{}{}:\n", text.empty() ? "" : "\n", table.title);
    for (const Row& row : table.rows) {
      std::string details = fmt::format("{} Takes {}.", row.help, row.accepts);
      std::string heading =
          fmt::format("  {}{}\n", row.name, row.fallback.empty() ? "" : " [" + row.fallback + "]");
      std::erase(details, '`');
      std::erase(heading, '`');
      text += heading + wrapped(details, "      ", 100);
    }
  }
  return text;
}

std::string job_reference_markdown() {
  std::string text;
  for (const Table& table : tables()) {
    text += fmt::format("\n## {}\n\n| name | default | takes | meaning |\n|---|---|---|---|\n", table.title);
    for (const Row& row : table.rows) {
      text += fmt::format("| `{}` | {} | {} | {} |\n", row.name, row.fallback, row.accepts, row.help);
    }
  }
  return text + foreign_markdown();
}

}  // namespace coppice
