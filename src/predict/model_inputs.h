// What a stored model asks of the rows that it is given.
#pragma once

#include "model/model.h"
#include "table/table.h"

namespace coppice {

DataSpec training_data_of(const Model& model);  // as its job has it

// A model of format 1 or 2 has no record of its inputs, but its job shows some of it.
void recover_record(Schema& schema, const DataSpec& data);

// For its features alone, with the meaning that they had in training.
TableRequest request_for(Schema schema);

}  // namespace coppice
