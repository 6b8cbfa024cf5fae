// A saved tree is a version byte, the size of its body and a checksum of that in 8 bytes each, and the body:
//   key, value_unit, weight_unit, max_depth, min_split_rows, counts_rows
//   the nodes, each before its left and then its right subtree
//     a leaf:  0, then its sums, where a zero is followed by how many more there are
//     a split: 1 + 2 * feature + missing_left, its gain, and its bin or a bit for each category
//     a leaf that a subtree replaces: 1 + 2 * the number of features, then its sums
//   those subtrees in the same order, each a saved tree
// Keys, units and gains keep their little-endian bits, and other numbers take 7 bits to the byte.
#include "tree/saved_tree.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <iterator>

namespace coppice {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::byte format_version{1};
constexpr size_t head_bytes = 1 + 2 * sizeof(uint64_t);

uint64_t checksum(std::span<const std::byte> bytes) {
  uint64_t sum = bytes.size();
  uint64_t word = 0;
  for (; bytes.size() >= sizeof word; bytes = bytes.subspan(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    sum = mix64(sum + word);
  }
  for (const std::byte byte : bytes) sum = mix64(sum + static_cast<uint64_t>(byte));
  return sum;
}

size_t set_bytes(FeatureBins bins) { return divide_up<size_t>(bins.value_bins, 8); }

uint64_t subtree_tag(const Slab& slab) { return 1 + 2 * slab.features.size(); }

// Writes to room that the caller has made.
struct Writer {
  std::byte* next;

  void bits(const void* from, size_t size) {
    std::memcpy(next, from, size);
    next += size;
  }

  void number(uint64_t value) {
    for (; value >= 0x80; value >>= 7U) *next++ = static_cast<std::byte>(value | 0x80U);
    *next++ = static_cast<std::byte>(value);
  }

  void sums(std::span<const int64_t> values) {
    for (size_t lane = 0; lane < values.size();) {
      const int64_t value = values[lane++];
      number(static_cast<uint64_t>(value) << 1U ^ static_cast<uint64_t>(value >> 63));  // the sign goes last
      if (value != 0) continue;
      const size_t first = lane;
      while (lane < values.size() && values[lane] == 0) ++lane;
      number(lane - first);
    }
  }
};

// Past the end it reads zeros, and has failed.
struct Reader {
  std::span<const std::byte> rest;
  bool failed = false;

  void bits(void* to, size_t size) {
    failed = failed || size > rest.size();
    if (failed) return;
    std::memcpy(to, rest.data(), size);
    rest = rest.subspan(size);
  }

  uint64_t number() {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      uint8_t byte = 0;
      bits(&byte, 1);
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) break;
    }
    return value;
  }

  // `values` holds zeros.
  void sums(std::span<int64_t> values) {
    for (size_t lane = 0; lane < values.size();) {
      const uint64_t folded = number();
      values[lane++] = static_cast<int64_t>(folded >> 1U ^ (0 - (folded & 1U)));
      if (folded == 0) lane += std::min<uint64_t>(number(), values.size());
    }
  }
};

void write_rule(const GrowthRule& rule, Writer& writer) {
  writer.bits(&rule.key, sizeof rule.key);
  writer.bits(&rule.split.value_unit, sizeof(double));
  writer.bits(&rule.split.weight_unit, sizeof(double));
  writer.number(rule.max_depth);
  writer.number(rule.min_split_rows);
  writer.number(rule.split.counts_rows ? 1 : 0);
}

// Whether a forest counts rows depends on its variants, and changes no tree.
GrowthRule read_rule(GrowthRule rule, Reader& reader) {
  reader.bits(&rule.key, sizeof rule.key);
  reader.bits(&rule.split.value_unit, sizeof(double));
  reader.bits(&rule.split.weight_unit, sizeof(double));
  rule.max_depth = static_cast<int>(reader.number());
  rule.min_split_rows = static_cast<int64_t>(reader.number());
  const bool counts_rows = reader.number() != 0;
  if (rule.split.by_class()) {
    rule.split.lanes = rule.split.classes() + (counts_rows ? 1 : 0);
    rule.split.counts_rows = counts_rows;
  }
  return rule;
}

bool serves(const GrowthRule& saved, const GrowthRule& wanted) {
  const bool deep_enough =
      saved.max_depth == 0 || (wanted.max_depth > 0 && wanted.max_depth <= saved.max_depth);
  return saved.key == wanted.key && deep_enough && saved.min_split_rows <= wanted.min_split_rows &&
         (saved.split.counts_rows || wanted.min_split_rows <= 2);
}

// Returns whether the split is one that the slab allows.
bool read_split(uint64_t tag, const Slab& slab, Reader& reader, GrowingTree& tree, int32_t index) {
  if (tag / 2 >= slab.features.size()) return false;
  GrownNode node{.feature = static_cast<int32_t>(tag / 2),
                 .left = static_cast<int32_t>(tree.nodes.size()),
                 .missing_left = tag % 2 == 1};
  const FeatureBins bins = slab.features[node.feature];
  reader.bits(&node.gain, sizeof node.gain);
  if (bins.categorical) {
    node.set = static_cast<int32_t>(tree.sets.size());
    reader.bits(tree.sets.emplace_back().words, set_bytes(bins));
  } else {
    reader.bits(&node.bin, 1);
  }
  tree.nodes[index] = node;
  tree.nodes.resize(tree.nodes.size() + 2);
  tree.sums.resize(tree.nodes.size() * tree.rule.split.lanes);
  return node.bin < bins.value_bins;
}

}  // namespace

std::vector<std::byte> save_tree(const GrowingTree& tree, const Slab& slab) {
  std::vector<std::byte> bytes;
  const size_t room = 64 + 10 * static_cast<size_t>(tree.rule.split.lanes);  // for the rule, or for any node
  size_t end = head_bytes;
  const auto write = [&](const auto& what) {
    if (end + room > bytes.size()) bytes.resize(2 * end + room);
    Writer writer{bytes.data() + end};
    what(writer);
    end = writer.next - bytes.data();
  };
  write([&](Writer& writer) { write_rule(tree.rule, writer); });
  std::vector<size_t> subtrees;
  for (std::vector<int32_t> pending = {0}; !pending.empty();) {
    const int32_t index = pending.back();
    const GrownNode& node = tree.nodes[index];
    pending.pop_back();
    uint64_t tag = node.feature < 0 ? 0 : 1 + 2 * node.feature + (node.missing_left ? 1 : 0);
    if (const std::optional<size_t> subtree = tree.subtree_at(index)) {
      subtrees.push_back(*subtree);
      tag = subtree_tag(slab);
    }
    write([&](Writer& writer) {
      writer.number(tag);
      if (node.feature < 0) return writer.sums(tree.sums_of(index));
      writer.bits(&node.gain, sizeof node.gain);
      if (node.set < 0) return writer.bits(&node.bin, 1);
      writer.bits(tree.sets[node.set].words, set_bytes(slab.features[node.feature]));
    });
    if (node.feature < 0) continue;
    pending.push_back(node.left + 1);
    pending.push_back(node.left);
  }
  bytes.resize(end);
  for (const size_t subtree : subtrees)
    std::ranges::copy(save_tree(tree.subtrees[subtree], slab), std::back_inserter(bytes));

  const auto body = std::span(bytes).subspan(head_bytes);
  Writer head{bytes.data()};
  head.bits(&format_version, 1);
  for (const uint64_t word : {uint64_t{body.size()}, checksum(body)}) head.bits(&word, sizeof word);
  bytes.shrink_to_fit();
  return bytes;
}

std::span<const std::byte> first_saved_tree(std::span<const std::byte> bytes) {
  Reader reader{bytes};
  std::byte version{};
  uint64_t size = 0;
  uint64_t sum = 0;
  reader.bits(&version, 1);
  reader.bits(&size, sizeof size);
  reader.bits(&sum, sizeof sum);
  if (reader.failed || version != format_version || size > reader.rest.size()) return {};
  return bytes.first(checksum(reader.rest.first(size)) == sum ? head_bytes + size : 0);
}

std::optional<GrowingTree> load_tree(std::span<const std::byte> saved, const Slab& slab,
                                     const GrowthRule& wanted) {
  if (saved.empty()) return std::nullopt;
  Reader reader{saved.subspan(head_bytes)};
  GrowingTree tree(read_rule(wanted, reader));
  if (!serves(tree.rule, wanted)) return std::nullopt;
  std::vector<int32_t> replaced;
  for (std::vector<int32_t> pending = {0}; !pending.empty();) {
    const int32_t index = pending.back();
    pending.pop_back();
    const uint64_t tag = reader.number();
    if (tag == 0 || tag == subtree_tag(slab)) {
      if (tag != 0) replaced.push_back(index);
      reader.sums(tree.sums_of(index));
      continue;
    }
    if (!read_split(tag - 1, slab, reader, tree, index)) return std::nullopt;
    pending.push_back(tree.nodes[index].left + 1);
    pending.push_back(tree.nodes[index].left);
  }
  for (const int32_t index : replaced) {
    const std::span<const std::byte> bytes = first_saved_tree(reader.rest);
    std::optional<GrowingTree> subtree = load_tree(bytes, slab, wanted);
    if (!subtree) return std::nullopt;
    tree.subtrees.emplace_back(std::move(*subtree)).replaces = index;
    reader.rest = reader.rest.subspan(bytes.size());
  }
  std::ranges::sort(tree.subtrees, {}, &GrowingTree::replaces);
  if (reader.failed || !reader.rest.empty()) return std::nullopt;
  for (auto index = static_cast<int32_t>(tree.nodes.size()); index-- > 0;) {
    const GrownNode& node = tree.nodes[index];
    if (node.feature < 0) continue;
    std::ranges::transform(tree.sums_of(node.left), tree.sums_of(node.left + 1), tree.sums_of(index).begin(),
                           std::plus());
  }
  return tree;
}

}  // namespace coppice
