// What is predicted, and by which kind of model.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace coppice {

enum class Task : std::uint8_t { binary, multiclass, regression, ranking, survival };
enum class ModelType : std::uint8_t { boosting, forest };

inline constexpr std::array<std::string_view, 5> task_names = {"binary", "multiclass", "regression",
                                                               "ranking", "survival"};
inline constexpr std::array<std::string_view, 2> model_type_names = {"boosting", "forest"};

inline bool has_classes(Task task) { return task == Task::binary || task == Task::multiclass; }

inline std::string_view name_of(Task task) { return task_names.at(static_cast<std::size_t>(task)); }
inline std::string_view name_of(ModelType type) {
  return model_type_names.at(static_cast<std::size_t>(type));
}

}  // namespace coppice
