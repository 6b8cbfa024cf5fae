#include "io/csv/date_orders.h"

#include <algorithm>

#include "io/csv/column_types.h"

namespace coppice {
namespace {

using enum CellTrait;

// None if its dates show their own order, as those that start with four digits of the year do.
std::optional<DateOrder> order_of_format(std::string_view format) {
  const size_t day = std::min(format.find("%d"), format.find("%e"));
  const size_t month = format.find("%m");
  if (std::max(day, month) == std::string_view::npos) return std::nullopt;
  if (format.find("%Y") < std::min(day, month)) return std::nullopt;
  if (format.find("%y") < std::min(day, month)) return month < day ? std::optional(year_first) : std::nullopt;
  return day < month ? day_first : month_first;
}

}  // namespace

std::vector<DateOrder> possible_orders(const ColumnEvidence& seen) {
  std::vector<DateOrder> orders;
  if (!seen.has(not_day_first)) orders.push_back(day_first);
  if (!seen.has(not_month_first)) orders.push_back(month_first);
  if (!seen.has(not_year_first)) orders.push_back(year_first);
  return orders;
}

DateOrders::DateOrders(const std::map<std::string, ColumnEvidence>& columns, const TextSettings& settings)
    : settings_(settings) {
  // Older models do not record the columns that showed their own order.
  const bool knows_all_columns = settings.settled.separator.has_value();
  for (const auto& [name, seen] : columns) {
    if (seen.count(date) * 2 <= seen.filled()) continue;
    const std::vector<DateOrder> orders = possible_orders(seen);
    if (const auto before = in_training(name)) {
      if (orders.size() == 1 || std::ranges::count(orders, *before) == 0)
        shown_[*before].insert(orders.begin(), orders.end());
    } else if (orders.size() == 1 && knows_all_columns) {
      shown_by_new_columns_.insert(orders[0]);
    }
  }
}

std::optional<DateOrder> DateOrders::in_training(const std::string& name) const {
  if (const ColumnType* declared = declared_type(settings_.remembered, name))
    return order_of_format(declared->date_format);
  const auto found = settings_.settled.date_orders.find(name);
  return found == settings_.settled.date_orders.end() ? std::nullopt : std::optional(found->second);
}

std::optional<DateOrder> DateOrders::tie_break(const std::string& name) const {
  const std::optional<DateOrder> before = in_training(name);
  if (!before) return std::nullopt;
  if (const auto alike = shown_.find(*before); alike != shown_.end())
    return alike->second.size() == 1 ? std::optional(*alike->second.begin()) : std::nullopt;
  const bool others_changed =
      std::ranges::any_of(shown_, [](const auto& entry) { return entry.second != std::set{entry.first}; });
  const bool new_ones_differ = !shown_by_new_columns_.empty() && !shown_by_new_columns_.contains(*before);
  return others_changed || new_ones_differ ? std::nullopt : before;
}

}  // namespace coppice
