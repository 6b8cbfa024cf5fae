// Applies a model to rows of floats, with the margins that training would give them, bit for bit.
#pragma once

#include <array>
#include <span>
#include <unordered_map>
#include <vector>

#include "model/model.h"

namespace coppice {

// Row r has the entries [starts[r], starts[r + 1]), and its other features are zero.
struct SparseRowsView {
  std::span<const int64_t> starts;
  const int32_t* features = nullptr;
  const float* values = nullptr;
};

class Predictor {
 public:
  explicit Predictor(const Model& model);  // keeps no reference to it

  // `rows` is [row][feature], in the order of the schema with NaN for missing and codes for categories.
  // Returns [output][row].
  std::vector<float> margins(std::span<const float> rows, int threads) const;
  // The same, at a cost that follows the entries and the trees, whatever the number of features.
  std::vector<float> margins(const SparseRowsView& rows, int threads) const;

 private:
  // A step never branches: it goes to `left`, plus one unless the row's value in `column` is <= `threshold`.
  // A leaf reads a column of NaN and has `left` just before itself, so rows that have arrived stay there.
  struct Node {
    uint32_t column;
    uint32_t left;
    float threshold;  // in a leaf: its value or, in a wider tree, the bits of its row of values
  };

  // What the nodes read: a feature, with a value for missing that goes to the wanted side of any threshold.
  struct Column {
    int32_t feature;
    float missing;
    bool categorical = false;  // then it holds finite floats whose low byte is the `category_of`

    float hold(float value) const;
  };

  struct PackedTree {
    std::vector<Node> nodes;
    std::vector<float> values;  // only if `width` is above one
    // Only with categorical splits, whose threshold is infinite. A row also goes right if its value's low
    // byte is in the node's set. Other nodes have the first set, which is empty.
    std::vector<CodeSet> sets;
    std::vector<uint32_t> set_of_node;
    int first_output = 0;
    int width = 1;
    int depth = 0;
  };

  PackedTree pack(const Tree& tree, std::vector<uint32_t>& column_of_side);
  int64_t rows_per_block(int64_t rows, int threads) const;
  void fill_group(const float* rows, int64_t count, float* group) const;
  void put_entries(const SparseRowsView& rows, int64_t begin, int64_t end, bool as_zeros,
                   float* groups) const;
  template <class Fill>
  std::vector<float> in_blocks(int64_t count, int threads, const Fill& fill) const;
  template <bool has_sets>
  void add_tree(const PackedTree& tree, const float* group, float* sums) const;

  int64_t features_;
  std::vector<float> start_;     // per output
  std::vector<Column> columns_;  // the first is the leaves'
  // Where a used feature's one or two columns start in a group; else zero.
  std::unordered_map<int32_t, std::array<uint32_t, 2>> places_of_feature_;
  std::vector<PackedTree> trees_;
  int64_t node_bytes_ = 0;
};

}  // namespace coppice
