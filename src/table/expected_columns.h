// What each column of a table may hold: anything in training, and afterwards what it meant there.
#pragma once

#include "table/table_parts.h"

namespace coppice {

PartsRequest for_training(const TableRequest& request, const DataSpec& data);
PartsRequest like_training(const TableRequest& request, const DataSpec& data);

}  // namespace coppice
