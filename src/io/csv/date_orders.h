// Which way round a column's dates are, where training or the other columns have to say.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "io/csv/column_evidence.h"
#include "io/source/dates.h"
#include "io/text/text_settings.h"

namespace coppice {

// Those in which all the column's dates exist.
std::vector<DateOrder> possible_orders(const ColumnEvidence& seen);

class DateOrders {
 public:
  DateOrders(const std::map<std::string, ColumnEvidence>& columns, const TextSettings& settings);

  std::optional<DateOrder> in_training(const std::string& name) const;
  // That of training, unless other columns show that the file was written another way round.
  std::optional<DateOrder> tie_break(const std::string& name) const;

 private:
  const TextSettings& settings_;
  // By the order of columns in training: the ones that such columns prove to have here.
  std::map<DateOrder, std::set<DateOrder>> shown_;
  std::set<DateOrder> shown_by_new_columns_;
};

}  // namespace coppice
