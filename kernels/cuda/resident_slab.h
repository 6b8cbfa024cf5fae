// A slab's copy in device memory.
#pragma once

#include "kernels/cuda/device_array.h"

namespace coppice::cuda {

class ResidentSlab {
 public:
  ResidentSlab(std::shared_ptr<Stream> stream, const Slab& slab);

  bool is_on(const Stream& stream) const { return stream_.get() == &stream; }

  // Adds a feature-major copy of a dense slab, for kernels that read few features of many rows.
  void copy_columns();

  // These point into device memory.
  const SlabView& view() const { return view_; }
  SlabView by_columns() const;  // if there is that copy
  const RowRun* runs() const { return runs_.data(); }
  int32_t run_count() const { return run_count_; }

  // For planning work on the host.
  std::span<const FeatureBins> features() const { return host_features_; }
  std::span<const int32_t> categorical_features() const { return categorical_; }
  int most_codes() const { return most_codes_; }
  int mean_codes() const { return mean_codes_; }

 private:
  std::shared_ptr<Stream> stream_;  // a prepared slab may outlive its device
  std::vector<FeatureBins> host_features_;
  std::vector<int32_t> categorical_;
  DeviceArray<FeatureBins> features_{*stream_};
  DeviceArray<RowRun> runs_{*stream_};
  DeviceArray<uint8_t> codes_{*stream_};
  DeviceArray<uint8_t> columns_{*stream_};
  DeviceArray<int64_t> row_starts_{*stream_};
  DeviceArray<uint16_t> short_slots_{*stream_};
  DeviceArray<uint32_t> long_slots_{*stream_};
  SlabView view_;
  int32_t run_count_ = 0;
  int most_codes_ = 1;
  int mean_codes_ = 1;
};

}  // namespace coppice::cuda
