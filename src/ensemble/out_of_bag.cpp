#include "ensemble/out_of_bag.h"

#include "ensemble/forest_setup.h"
#include "kernels/api/parallel.h"

namespace coppice {

OutOfBag out_of_bag(Comm& comm, const TrainingRows& rows, const FitRequest& request, const Model& model,
                    int threads) {
  constexpr int64_t block_rows = 8192;
  const ForestSetup setup = set_up_forest(comm, rows, request);
  const SlabView slab = rows.slab.view();
  const int64_t stride = slab.rows;
  OutOfBag result{model.link(), std::vector<float>(stride * rows.outputs()), std::vector<uint8_t>(stride)};
  result.link.trees = 1;  // the margins will be means
  std::vector<int32_t> votes(stride);

  for (const RowRun& run : rows.slab.runs) {
    parallel_blocks(threads, run.rows, block_rows, [&](int64_t begin, int64_t end, int) {
      for (int number = 0; number < std::ssize(model.trees); ++number) {
        const Tree& tree = model.trees[number];
        const ForestRule draws = setup.draws_of(number);
        for (int64_t i = begin; i < end; ++i) {
          const auto row = static_cast<int32_t>(run.local_begin + i);
          if (request.trained[row] == 0) continue;
          if (forest_statistic(draws, rows.labels[row], setup.weights[row], split_row(run.global_begin + i))
                  .weight > 0)
            continue;
          const int64_t leaf = leaf_of(tree.nodes.data(), tree.sets.data(), slab, row);
          for (int64_t k = 0; k < tree.width; ++k)
            result.margins[k * stride + row] += tree.values[leaf * tree.width + k];
          ++votes[row];
        }
      }
    });
  }

  for (int64_t row = 0; row < stride; ++row) {
    if (votes[row] == 0) continue;
    result.covered[row] = 1;
    for (int64_t k = 0; k < rows.outputs(); ++k)
      result.margins[k * stride + row] /= static_cast<float>(votes[row]);
  }
  return result;
}

}  // namespace coppice
