#include "config/distribution.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "kernels/api/arithmetic.h"

namespace coppice {
namespace {

constexpr std::array<std::string_view, 3> kind_names = {"uniform", "log_uniform", "int"};

std::string real_text(double value, double low, double high) {
  std::string text = number_text(std::clamp(plain_scalar(fmt::format("{:.6g}", value)).number, low, high));
  // To a forest, 1 is a count and 1.0 is a share.
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

}  // namespace

Field Distribution::at(double share) const {
  const double low = ends[0].value.number;
  const double high = ends[1].value.number;
  std::string text;
  if (kind == Kind::whole) {
    text = fmt::format("{:.0f}", std::min(high, low + std::floor(share * (high - low + 1))));
  } else if (kind == Kind::uniform) {
    text = real_text(low + share * (high - low), low, high);
  } else {
    const double log_low = portable_log(low);
    text = real_text(portable_exp(log_low + share * (portable_log(high) - log_low)), low, high);
  }
  return {plain_scalar(text, field.value.place), field.key};
}

std::optional<Distribution> read_distribution(const Field& field) {
  // The other map that a parameter takes, class_weight, has no lists in it.
  if (field.value.entries.size() != 1 || !field.value.entries[0].value.is(Value::Kind::list)) return {};
  const auto& [name, list] = field.value.entries[0];
  const auto kind = static_cast<Distribution::Kind>(Field{name, field.key}.choice(kind_names));
  const Field range{list, fmt::format("{} {}", field.key, name.text)};
  const std::vector<Field> items = range.items();
  if (items.size() != 2) range.refuse("needs two ends, as in [1, 10]");

  Distribution distribution{kind, field, {items[0].unquoted(), items[1].unquoted()}};
  for (const Field& end : distribution.ends) {
    if (kind == Distribution::Kind::whole) end.whole({-0x1p53, 0x1p53});
    end.number(kind == Distribution::Kind::log_uniform ? Range{.low = 0, .includes_low = false} : Range{});
  }
  if (distribution.ends[0].value.number > distribution.ends[1].value.number) {
    range.refuse("starts above its end; put the lower one first");
  }
  return distribution;
}

}  // namespace coppice
