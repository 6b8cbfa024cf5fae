#include "objective/objective.h"

#include <fmt/core.h>

#include <algorithm>

namespace coppice {
namespace {

constexpr Task task_named(std::string_view name) {
  return static_cast<Task>(std::ranges::find(task_names, name) - task_names.begin());
}

template <class... Rows>
constexpr std::array<Objective, sizeof...(Rows)> objectives_in(TypeList<Rows...> /*table*/) {
  return {Objective{id_of<Rows>, Rows::facts, task_named(Rows::facts.task), Rows::link,
                    [](double margin) { return Rows::predict(margin); }, Rows::margin_of,
                    Rows::intercept}...};
}

constexpr std::array all_objectives = objectives_in(ObjectiveTable());

}  // namespace

std::span<const Objective> objectives() { return all_objectives; }

const Objective* find_objective(std::string_view name) {
  for (const Objective& objective : all_objectives) {
    const std::string names = fmt::format(" {} {} ", objective.facts.name, objective.facts.aliases);
    const bool is_word = !name.empty() && name.find(' ') == std::string_view::npos;
    if (is_word && names.find(fmt::format(" {} ", name)) != std::string::npos) return &objective;
  }
  return nullptr;
}

const Objective& objective_of(Task task, std::optional<ObjectiveId> chosen) {
  return chosen ? all_objectives.at(static_cast<size_t>(*chosen))
                : *std::ranges::find(all_objectives, task, &Objective::task);
}

}  // namespace coppice
