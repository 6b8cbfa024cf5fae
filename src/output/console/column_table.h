// Each column's type and role, as `run` and `plan` show them.
#pragma once

#include <string>
#include <vector>

#include "base/schema.h"
#include "config/job.h"
#include "io/source/catalog.h"

namespace coppice {

struct DescribedColumn {
  std::string name;
  std::string type;  // number, date, text, or a count of categories
  std::string role;  // feature, label, weight, ..., or unused
};

std::vector<DescribedColumn> describe_columns(const Catalog& catalog, const Schema& schema, const Job& job);

// A long run of like columns takes one line.
std::string columns_text(const std::vector<DescribedColumn>& columns);

}  // namespace coppice
