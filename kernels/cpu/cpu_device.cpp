#include "kernels/cpu/cpu_device.h"

#include <hwy/targets.h>

#include "kernels/cpu/columns.h"
#include "kernels/cpu/cpu_backend.h"

namespace coppice {
namespace {

class CpuDevice final : public Device {
 public:
  bool is_gpu() const override { return false; }

  std::string description() const override {
    const int64_t targets = hwy::SupportedTargets();
    if ((targets & HWY_AVX3) != 0) return "cpu (AVX-512)";
    return (targets & HWY_AVX2) != 0 ? "cpu (AVX2)" : "cpu";
  }

  void prepare(Slab& slab, int threads) override {
    // What the memory budget of a fit (docs/performance.md) leaves over.
    const int64_t budget_bytes = (int64_t{32} << 20) + 12 * int64_t{slab.rows};
    slab.columns = std::make_shared<const Columns>(slab, budget_bytes, threads);
  }

  std::unique_ptr<Backend> open(const Slab& slab, const Capacity& capacity) override {
    return make_cpu_backend(slab, capacity);
  }

  int64_t free_bytes() const override { return 0; }
  int64_t peak_bytes() const override { return 0; }
};

}  // namespace

std::unique_ptr<Device> make_cpu_device() { return std::make_unique<CpuDevice>(); }

}  // namespace coppice
