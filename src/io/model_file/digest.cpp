#include "io/model_file/digest.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <bit>

#include "io/model_file/tree_arrays.h"
#include "kernels/api/parallel.h"

namespace coppice {
namespace {

static_assert(std::endian::native == std::endian::little, "the digest hashes numbers as they lie in memory");

// Every field is a whole word, so that no padding is hashed.
struct NodeWords {
  uint32_t kind;
  uint32_t low;   // the feature, or half of the hash of the leaf's values
  uint32_t high;  // the threshold, or the other half; zero in a categorical split
};

XXH128_hash_t hash_tree(const Tree& tree) {
  const auto width = static_cast<size_t>(tree.width);
  std::vector<uint64_t> row_hashes(tree.values.size() / width);
  for (size_t row = 0; row < row_hashes.size(); ++row) {
    row_hashes[row] = XXH3_64bits(&tree.values[row * width], width * sizeof(float));
  }
  std::vector<NodeWords> words(tree.nodes.size());
  std::vector<CodeSet> sets;
  for (size_t i = 0; i < words.size(); ++i) {
    const TreeNode& node = tree.nodes[i];
    if (node.is_leaf()) {
      const uint64_t values = row_hashes.at(node.left);
      words[i] = {0, static_cast<uint32_t>(values), static_cast<uint32_t>(values >> 32)};
    } else {
      words[i] = {static_cast<uint32_t>(kind_of(node)), static_cast<uint32_t>(node.feature),
                  node.categorical ? 0 : bits_as<uint32_t>(node.threshold)};
      if (node.categorical) sets.push_back(tree.sets.at(node.set));
    }
  }
  uint64_t seed = tree.first_output;
  if (!sets.empty()) seed = XXH3_64bits_withSeed(sets.data(), sets.size() * sizeof(CodeSet), seed);
  return XXH3_128bits_withSeed(words.data(), words.size() * sizeof(NodeWords), seed);
}

}  // namespace

std::string model_digest(const Model& model, int threads) {
  std::vector<XXH128_hash_t> parts(1 + model.trees.size());
  parts[0] = XXH3_128bits(model.intercept.data(), model.intercept.size() * sizeof(float));
  parallel_for(threads, std::ssize(model.trees),
               [&](int64_t tree, int) { parts[1 + tree] = hash_tree(model.trees[tree]); });
  const auto add = [&](const auto& values) {
    parts.push_back(XXH3_128bits(values.data(), std::span(values).size_bytes()));
  };
  for (size_t table = 0; model.schema.statistics && table < model.schema.statistics->tables.size(); ++table) {
    add(model.schema.statistics->tables[table].keys);
    add(model.schema.statistics->tables[table].values);
  }
  if (const auto& calibration = model.calibration) {
    add(std::array{calibration->slope, calibration->shift});
    add(calibration->scores);
    add(calibration->probabilities);
  }
  const XXH128_hash_t whole = XXH3_128bits(parts.data(), parts.size() * sizeof(XXH128_hash_t));
  return fmt::format("{:016x}{:016x}", whole.high64, whole.low64);
}

}  // namespace coppice
