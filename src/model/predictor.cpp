#include "model/predictor.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "kernels/api/parallel.h"

namespace coppice {
namespace {

// The rows that walk a tree together, to hide each other's waits for memory. A group is stored as
// [column][lane], so that a column is one cache line.
constexpr int64_t lanes = 16;

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float always_left = -infinity;
constexpr float always_right = std::numeric_limits<float>::quiet_NaN();

}  // namespace

Predictor::Predictor(const Model& model)
    : features_(std::ssize(model.schema.feature_names)),
      start_(model.intercept),
      columns_{{0, always_right}} {
  if (model.type == ModelType::forest) std::ranges::fill(start_, 0.0F);
  std::vector<uint32_t> column_of_side(2 * features_);
  for (const Tree& tree : model.trees) {
    trees_.push_back(pack(tree, column_of_side));
    node_bytes_ += static_cast<int64_t>(tree.nodes.size() * sizeof(Node));
  }
  for (const Column& column : std::span(columns_).subspan(1)) {
    const size_t side = 2 * static_cast<size_t>(column.feature);
    places_of_feature_[column.feature] = {column_of_side[side], column_of_side[side + 1]};
  }
}

inline float Predictor::Column::hold(float value) const {
  if (categorical) return 0x1p23F + static_cast<float>(category_of(value));
  return std::isnan(value) ? missing : value;
}

Predictor::PackedTree Predictor::pack(const Tree& tree, std::vector<uint32_t>& column_of_side) {
  PackedTree packed{.first_output = tree.first_output, .width = tree.width};
  if (tree.width > 1) packed.values = tree.values;
  packed.nodes.resize(tree.nodes.size());
  if (!tree.sets.empty()) {
    packed.sets.resize(1);
    packed.set_of_node.resize(tree.nodes.size());
  }
  uint32_t level_end = 1;
  uint32_t next_level_end = 1;
  for (uint32_t i = 0; i < tree.nodes.size(); ++i) {
    if (i == level_end) {
      ++packed.depth;
      level_end = next_level_end;
    }
    const TreeNode& node = tree.nodes[i];
    if (node.is_leaf()) {
      packed.nodes[i] = {0, i - 1, tree.width > 1 ? bits_as<float>(node.left) : tree.values[node.left]};
      continue;
    }
    uint32_t& column = column_of_side[2 * node.feature + (node.missing_left && !node.categorical ? 1 : 0)];
    if (column == 0) {
      column = static_cast<uint32_t>(columns_.size() * lanes);
      columns_.push_back({node.feature, node.missing_left ? always_left : always_right, node.categorical});
    }
    packed.nodes[i] = {column, static_cast<uint32_t>(node.left),
                       node.categorical ? infinity : node.threshold};
    next_level_end += 2;
    if (!node.categorical) continue;
    packed.set_of_node[i] = static_cast<uint32_t>(packed.sets.size());
    packed.sets.push_back(tree.sets[node.set]);
    if (!node.missing_left) packed.sets.back().add(no_category);
  }
  return packed;
}

// Each tree is walked by a whole block before the next. If all trees fit in the cache, so should the block;
// if not, a larger one spreads the cost of fetching a tree over more rows.
int64_t Predictor::rows_per_block(int64_t rows, int threads) const {
  constexpr int64_t cached_bytes = 128 << 10;
  constexpr int64_t most_bytes = 4 << 20;
  const int64_t row_bytes = (std::ssize(columns_) + std::ssize(start_)) * int64_t{sizeof(float)};
  const int64_t fitting = std::clamp(node_bytes_ / 4, cached_bytes, most_bytes) / row_bytes;
  const int64_t blocks = divide_up(divide_up(rows, std::max(fitting, lanes)), int64_t{threads}) * threads;
  return divide_up(divide_up(rows, blocks), lanes) * lanes;
}

// Lanes past `count` keep what they held: any value leads to some leaf.
void Predictor::fill_group(const float* rows, int64_t count, float* group) const {
  std::fill_n(group, lanes, always_right);
  for (int64_t c = 1; c < std::ssize(columns_); ++c) {
    const Column column = columns_[c];
    const float* values = rows + column.feature;
    for (int64_t lane = 0; lane < count; ++lane)
      group[c * lanes + lane] = column.hold(values[lane * features_]);
  }
}

// The groups start at row `begin`.
void Predictor::put_entries(const SparseRowsView& rows, int64_t begin, int64_t end, bool as_zeros,
                            float* groups) const {
  for (int64_t row = 0; row < end - begin; ++row) {
    float* lane = groups + (row - row % lanes) * std::ssize(columns_) + row % lanes;
    for (int64_t entry = rows.starts[begin + row]; entry < rows.starts[begin + row + 1]; ++entry) {
      const auto used = places_of_feature_.find(rows.features[entry]);
      if (used == places_of_feature_.end()) continue;
      for (const uint32_t place : used->second) {
        if (place != 0) lane[place] = columns_[place / lanes].hold(as_zeros ? 0 : rows.values[entry]);
      }
    }
  }
}

// `sums` is [lane][output].
template <bool has_sets>
void Predictor::add_tree(const PackedTree& tree, const float* group, float* sums) const {
  const Node* nodes = tree.nodes.data();
  const CodeSet* sets = tree.sets.data();
  const uint32_t* set_of_node = tree.set_of_node.data();
  std::array<uint32_t, lanes> at{};
  for (int level = 0; level < tree.depth; ++level) {
    uint32_t columns_read = 0;
#pragma GCC unroll 16
    for (int64_t lane = 0; lane < lanes; ++lane) {
      const Node& node = nodes[at[lane]];
      const float value = group[node.column + lane];
      uint32_t right = value <= node.threshold ? 0 : 1;
      if constexpr (has_sets)
        right |= sets[set_of_node[at[lane]]].has(bits_as<uint32_t>(value) & 0xffU) ? 1U : 0U;
      at[lane] = node.left + right;
      columns_read |= node.column;
    }
    if (columns_read == 0) break;  // every lane was in a leaf
  }

  const int64_t outputs = std::ssize(start_);
  sums += tree.first_output;
  if (tree.width == 1) {
    for (int64_t lane = 0; lane < lanes; ++lane) sums[lane * outputs] += nodes[at[lane]].threshold;
    return;
  }
  for (int64_t lane = 0; lane < lanes; ++lane) {
    const float* values = &tree.values[int64_t{bits_as<int32_t>(nodes[at[lane]].threshold)} * tree.width];
    for (int k = 0; k < tree.width; ++k) sums[lane * outputs + k] += values[k];
  }
}

// fill(begin, end, groups, worker) lays out those rows. A worker's groups keep what they hold from call to
// call.
template <class Fill>
std::vector<float> Predictor::in_blocks(int64_t count, int threads, const Fill& fill) const {
  const int64_t outputs = std::ssize(start_);
  const int64_t columns = std::ssize(columns_);
  std::vector<float> result(count * outputs);
  if (count == 0) return result;

  const int64_t block = rows_per_block(count, threads);
  std::vector<std::vector<float>> scratch(threads);
  parallel_blocks(threads, count, block, [&](int64_t begin, int64_t end, int worker) {
    scratch[worker].resize(block * (columns + outputs));
    float* groups = scratch[worker].data();
    float* sums = groups + block * columns;
    const int64_t size = end - begin;
    fill(begin, end, std::span(groups, sums), worker);
    for (int64_t row = 0; row < block; ++row) std::ranges::copy(start_, sums + row * outputs);
    for (const PackedTree& tree : trees_) {
      const auto add = tree.sets.empty() ? &Predictor::add_tree<false> : &Predictor::add_tree<true>;
      for (int64_t row = 0; row < size; row += lanes)
        (this->*add)(tree, groups + row * columns, sums + row * outputs);
    }
    for (int64_t k = 0; k < outputs; ++k) {
      for (int64_t row = 0; row < size; ++row) result[k * count + begin + row] = sums[row * outputs + k];
    }
  });
  return result;
}

std::vector<float> Predictor::margins(std::span<const float> rows, int threads) const {
  const auto fill = [&](int64_t begin, int64_t end, std::span<float> groups, int /*worker*/) {
    for (int64_t row = begin; row < end; row += lanes)
      fill_group(&rows[row * features_], std::min(lanes, end - row),
                 &groups[(row - begin) * std::ssize(columns_)]);
  };
  return in_blocks(std::ssize(rows) / features_, threads, fill);
}

// A worker fills its groups with zeros once. After that it takes back the entries of its last block.
std::vector<float> Predictor::margins(const SparseRowsView& rows, int threads) const {
  std::vector<std::pair<int64_t, int64_t>> last_blocks(threads);
  const auto fill = [&](int64_t begin, int64_t end, std::span<float> groups, int worker) {
    const auto [last_begin, last_end] = std::exchange(last_blocks[worker], {begin, end});
    for (auto next = groups.begin(); last_end == 0 && next != groups.end();) {
      next = std::fill_n(next, lanes, always_right);
      for (const Column& column : std::span(columns_).subspan(1))
        next = std::fill_n(next, lanes, column.hold(0));
    }
    put_entries(rows, last_begin, last_end, /*as_zeros=*/true, groups.data());
    put_entries(rows, begin, end, /*as_zeros=*/false, groups.data());
  };
  return in_blocks(std::ssize(rows.starts) - 1, threads, fill);
}

}  // namespace coppice
