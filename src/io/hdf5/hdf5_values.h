// From the elements of one column, as they were read, to what they mean.
#pragma once

#include "io/hdf5/hdf5_element.h"
#include "io/source/word_list.h"

namespace coppice {

// Whether to_features alone gives its values.
bool is_plain_number(const Hdf5Field& field);

// `stored` has the field's own bytes, of numbers or of fixed-length text.
Cells decode_cells(const Hdf5Field& field, const StoredNumbers& stored);

// These append, for each row, the feature's value or its word's position.
void append_features(const Cells& cells, std::span<const double> missing, std::vector<float>& values);
void append_words(const Cells& cells, WordList& words, std::vector<float>& positions);
void append_words(const Hdf5Field& field, const StoredNumbers& stored, WordList& words,
                  std::vector<float>& positions);

}  // namespace coppice
