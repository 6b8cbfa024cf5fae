// Going on from a model: the job's rows are read as that model's were, and start from its margins.
#pragma once

#include "dataset/job_tables.h"
#include "model/predictor.h"

namespace coppice {

// Throws InputError unless the job's features, in any order, are the model's.
void check_same_features(const Model& start, std::span<const std::string> features);

// Throws InputError unless the job predicts what the model does, in the same way.
void check_same_outputs(const Model& start, const Schema& label, const TaskHint& hint);

// By output and row.
std::vector<std::vector<float>> starting_margins(const Predictor& start, int outputs, const Table& table,
                                                 RowRange rows, ReadBuffers& buffers);

}  // namespace coppice
