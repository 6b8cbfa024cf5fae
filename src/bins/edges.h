// Chooses one feature's bins from its values. The result depends on which values there are, not their order.
#pragma once

#include <bitset>
#include <cstdint>
#include <span>
#include <vector>

namespace coppice {

using BinCounts = std::bitset<256>;  // a set of numbers of value bins

// Ascending values, none of them NaN, and how often each occurs.
struct ValueDistribution {
  std::vector<float> values;
  std::vector<std::int64_t> counts;

  void add(float value, std::int64_t count) {  // not below the last value
    if (!values.empty() && values.back() == value) {
      counts.back() += count;
    } else {
      values.push_back(value);
      counts.push_back(count);
    }
  }
};

// A value v with low <= v < high, halfway between them where float32 has one. Finite values stay on the
// side of a finite neighbour.
float edge_between(float low, float high);

// The largest value of each bin; the last is +infinity. With no more values than bins, each has its own.
// Otherwise all `max_bins` are used: values too frequent to share a bin get one each, and the others
// divide the remaining bins evenly.
std::vector<float> upper_edges_of(const ValueDistribution& distribution, int max_bins);

// Moves the edges on either side of `value` up to it, so that no value that was not seen shares its bin.
void fence_in(float value, std::span<float> upper_edges);

// Sorts values that are not NaN. `scratch` is working memory.
void radix_sort(std::vector<float>& values, std::vector<float>& scratch);

}  // namespace coppice
