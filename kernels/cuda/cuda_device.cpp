#include "kernels/cuda/cuda_device.h"

#include "kernels/cuda/cuda_backend.h"
#include "kernels/cuda/resident_slab.h"
#include "kernels/cuda/stream.h"

namespace coppice {
namespace {

// A slab owns its copy on the device through the deleter of `Slab::columns`. The pointer itself stays null,
// so no other kind of device can take the copy for its own.
struct ResidentOwner {
  std::shared_ptr<const cuda::ResidentSlab> slab;
  void operator()(const Columns* /*null*/) const {}
};

}  // namespace

std::vector<GpuIdentity> visible_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    throw CudaError("the NVIDIA driver is missing, or too old for CUDA " +
                    std::to_string(CUDART_VERSION / 1000));
  }
  if (status != cudaErrorNoDevice) cuda::check(status, "counting GPUs");
  if (count == 0) throw CudaError("no GPU is visible");

  std::vector<GpuIdentity> gpus;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    const cudaUUID_t uuid = cuda::properties_of(ordinal).uuid;
    gpus.push_back({ordinal, std::string(uuid.bytes, sizeof uuid.bytes)});
  }
  return gpus;
}

CudaDevice::CudaDevice(int ordinal, DeviceWait wait)
    : stream_(std::make_shared<cuda::Stream>(ordinal, std::move(wait))) {}

std::string CudaDevice::description() const { return stream_->gpu().name; }

void CudaDevice::prepare(Slab& slab, int /*threads*/) {
  slab.columns.reset();
  auto resident = std::make_shared<cuda::ResidentSlab>(stream_, slab);
  if (!slab.codes.empty() && std::ssize(slab.codes) <= free_bytes() / 16) resident->copy_columns();
  slab.columns = {nullptr, ResidentOwner{std::move(resident)}};
}

std::unique_ptr<Backend> CudaDevice::open(const Slab& slab, const Capacity& capacity) {
  const auto* owner = std::get_deleter<ResidentOwner>(slab.columns);
  const bool is_prepared = owner != nullptr && owner->slab->is_on(*stream_);
  return cuda::make_backend(
      stream_, is_prepared ? owner->slab : std::make_shared<cuda::ResidentSlab>(stream_, slab), capacity);
}

int64_t CudaDevice::free_bytes() const { return stream_->memory().free_bytes(); }
int64_t CudaDevice::peak_bytes() const { return stream_->memory().peak_bytes(); }

std::vector<int64_t> CudaDevice::read(Ints values) {
  std::vector<int64_t> copy(values.size);
  stream_->download({{std::span(copy), values.data}});
  return copy;
}

void CudaDevice::copy_scratch(int64_t bytes) {
  auto* both = stream_->scratch<std::byte>(2 * bytes);
  stream_->copy(both, both + bytes, bytes);
  stream_->wait();
}

void CudaDevice::synchronize() { stream_->wait(); }

}  // namespace coppice
