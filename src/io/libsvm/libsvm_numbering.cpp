#include "io/libsvm/libsvm_numbering.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace coppice {
namespace {

// No training set is so large that what it lacks can never come.
constexpr double least_share = 1e-3;

// How badly the rows fit training's shares of each index, if index i here was i - shift there: half the
// binomial deviance. The ends are left out, so that lacking the first index is no evidence.
double misfit(const LibsvmIndices& here, const TextRecord& trained, int shift) {
  const auto rows = static_cast<double>(here.rows);
  const auto term = [](double seen, double expected) {
    return seen > 0 ? seen * std::log(seen / expected) : 0;
  };
  double sum = 0;
  for (int64_t index = 2; index + 1 < std::ssize(trained.index_shares); ++index) {
    const double share = std::clamp(trained.index_shares[index - shift], least_share, 1 - least_share);
    const auto seen = static_cast<double>(here.rows_with[index]);
    sum += term(seen, rows * share) + term(rows - seen, rows * (1 - share));
  }
  return sum;
}

// Rows of another population fit neither way, so it takes a wide margin in both senses.
bool fits_far_better(double misfit, double rival) { return misfit + 10 < rival && misfit < 0.7 * rival; }

}  // namespace

TextRecord record_of(const LibsvmIndices& indices) {
  if (indices.count == 0) return {};
  TextRecord record{.first_index = indices.rows_with[0] > 0 ? 0 : 1, .index_count = indices.count};
  for (const int64_t rows : indices.rows_with.first(std::min<size_t>(indices.count, counted_indices)))
    record.index_shares.push_back(static_cast<double>(rows) / static_cast<double>(indices.rows));
  return record;
}

void check_numbering(const LibsvmIndices& indices, const TextRecord& trained, const std::string& input) {
  if (trained.index_count == 0 || indices.count == 0 || trained.index_shares.size() > counted_indices) return;
  const double as_it_is = misfit(indices, trained, 0);
  // The first and last indices may hint at a shift. The others can prove it, or refute the hint.
  const auto is_shifted = [&](int shift, bool ends_hint) {
    const double shifted = misfit(indices, trained, shift);
    return ends_hint ? !fits_far_better(as_it_is, shifted) : fits_far_better(shifted, as_it_is);
  };
  const bool has_zero = indices.rows_with[0] > 0;
  if (!has_zero && is_shifted(1, trained.first_index != 1 && indices.count == trained.index_count + 1)) {
    throw InputError(
        "{} seems to count its LIBSVM indices from 1, one higher than the training rows did; renumber them "
        "(zero_based=True in scikit-learn) or, if they are right, add the entry 0:0 to one line",
        input);
  }
  if (trained.first_index == 1 && indices.count < trained.index_count && is_shifted(-1, has_zero)) {
    throw InputError(
        "{} seems to count its LIBSVM indices from 0, but the training rows counted from 1; renumber them "
        "(zero_based=False in scikit-learn) or, if they are right, add the entry {}:0 to one line",
        input, trained.index_count - 1);
  }
}

}  // namespace coppice
