#include "kernels/cuda/resident_slab.h"

#include "kernels/cuda/profiler_range.h"
#include "kernels/cuda/rows.h"

namespace coppice::cuda {
namespace {

constexpr int code_padding = 8;  // zeros, for kernels that read whole words

}  // namespace

ResidentSlab::ResidentSlab(std::shared_ptr<Stream> stream, const Slab& slab)
    : stream_(std::move(stream)),
      host_features_(slab.features),
      view_(slab.view()),
      run_count_(static_cast<int32_t>(slab.runs.size())) {
  features_.assign(slab.features);
  runs_.assign(slab.runs);
  if (!slab.codes.empty()) {
    codes_.reserve(std::ssize(slab.codes) + code_padding);
    stream_->clear(codes_.data() + slab.codes.size(), code_padding);
  }
  codes_.assign(slab.codes);
  row_starts_.assign(slab.row_starts);
  short_slots_.assign(slab.short_slots);
  long_slots_.assign(slab.long_slots);
  view_.features = features_.data();
  view_.codes = codes_.data();
  view_.row_starts = row_starts_.data();
  view_.short_slots = short_slots_.data();
  view_.long_slots = long_slots_.data();

  int64_t codes = 0;
  for (const FeatureBins& bins : slab.features) {
    most_codes_ = larger(most_codes_, bins.codes());
    codes += bins.codes();
  }
  for (int32_t feature = 0; feature < slab.feature_count(); ++feature) {
    if (slab.features[feature].categorical) categorical_.push_back(feature);
  }
  if (codes > 0) mean_codes_ = static_cast<int>(codes / slab.feature_count());
}

void ResidentSlab::copy_columns() {
  const ProfilerRange range("copy_columns");
  columns_.reserve(int64_t{view_.rows} * view_.feature_count);
  transpose(*stream_, view_, columns_.data());
}

SlabView ResidentSlab::by_columns() const {
  SlabView view = view_;
  if (columns_.data() == nullptr) return view;
  view.codes = columns_.data();
  view.row_stride = 1;
  view.feature_stride = view.rows;
  return view;
}

}  // namespace coppice::cuda
