#include "kernels/cuda/stream.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <thread>
#include <vector>

namespace coppice::cuda {
namespace {

constexpr size_t staging_bytes = size_t{32} << 20U;

// Makes the GPU this thread's own.
Gpu select_gpu(int ordinal) {
  const cudaDeviceProp properties = properties_of(ordinal);
  if (properties.memoryPoolsSupported == 0) {
    throw CudaError(std::string(properties.name) + " has no stream-ordered memory pools");
  }
  check(cudaSetDevice(ordinal), "selecting the GPU");
  // As much as leaves room for two blocks on a multiprocessor, and at least what needs no asking.
  const size_t half = properties.sharedMemPerMultiprocessor / 2 - properties.reservedSharedMemPerBlock;
  const size_t shared =
      std::max(properties.sharedMemPerBlock, std::min(half, properties.sharedMemPerBlockOptin));
  return {properties.name, properties.multiProcessorCount, static_cast<int>(shared),
          properties.sharedMemPerBlockOptin};
}

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "making a stream");
  return stream;
}

void* new_staging() {
  void* data = nullptr;
  check(cudaHostAlloc(&data, staging_bytes, cudaHostAllocDefault), "pinning host memory");
  return data;
}

void spin(const std::function<bool()>& done) {
  while (!done()) std::this_thread::yield();
}

}  // namespace

Stream::Stream(int ordinal, DeviceWait wait)
    : gpu_(select_gpu(ordinal)),
      wait_(wait ? std::move(wait) : spin),
      stream_(new_stream()),
      staging_(new_staging()),
      memory_(ordinal, handle()) {}

// Queued copies may still use the pinned buffer, and freeing it waits for the GPU. One that hangs must not
// hold up the error that led here, so then the buffer and the stream are left to the end of the process. The
// owner of `wait_` may be gone by now.
Stream::~Stream() {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(3);
  while (cudaStreamQuery(handle()) == cudaErrorNotReady) {
    if (std::chrono::steady_clock::now() > deadline) {
      std::ignore = staging_.release();
      std::ignore = stream_.release();
      return;
    }
    std::this_thread::yield();
  }
}

void Stream::wait() {
  wait_([this] {
    const cudaError_t status = cudaStreamQuery(handle());
    if (status != cudaErrorNotReady) check(status, "running kernels");
    return status == cudaSuccess;
  });
  staged_bytes_ = 0;
}

// Each part starts at the padded end of the one before.
void Stream::upload_joined(void* to, Parts parts) {
  auto* destination = static_cast<std::byte*>(to);
  size_t unsent_begin = staged_bytes_;
  size_t unsent_end = staged_bytes_;
  const auto flush = [&] {
    const size_t bytes = unsent_end - unsent_begin;
    if (bytes == 0) return;
    check(cudaMemcpyAsync(destination, staging_at(unsent_begin), bytes, cudaMemcpyHostToDevice, handle()),
          "copying to the device");
    destination += padded(bytes);
  };
  for (std::span<const std::byte> rest : parts) {
    while (!rest.empty()) {
      if (staged_bytes_ == staging_bytes) {
        flush();
        wait();
        unsent_begin = 0;
      }
      const size_t bytes = std::min(rest.size(), staging_bytes - staged_bytes_);
      std::memcpy(staging_at(staged_bytes_), rest.data(), bytes);
      unsent_end = staged_bytes_ + bytes;
      staged_bytes_ += padded(bytes);
      rest = rest.subspan(bytes);
    }
  }
  flush();
}

// Earlier uploads have left the pinned buffer by the time these copies run, so they may use all of it.
void Stream::download(std::initializer_list<Download> parts) {
  std::vector<std::span<std::byte>> arriving;
  size_t arriving_bytes = 0;
  const auto collect = [&] {
    wait();
    size_t offset = 0;
    for (const std::span<std::byte> piece : arriving) {
      std::memcpy(piece.data(), staging_at(offset), piece.size());
      offset += piece.size();
    }
    arriving.clear();
    arriving_bytes = 0;
  };
  for (const Download& part : parts) {
    for (size_t done = 0; done < part.to.size(); done += arriving.back().size()) {
      if (arriving_bytes == staging_bytes) collect();
      const size_t bytes = std::min(part.to.size() - done, staging_bytes - arriving_bytes);
      check(cudaMemcpyAsync(staging_at(arriving_bytes), part.from + done, bytes, cudaMemcpyDeviceToHost,
                            handle()),
            "copying from the device");
      arriving.push_back(part.to.subspan(done, bytes));
      arriving_bytes += bytes;
    }
  }
  collect();
}

void Stream::copy(void* to, const void* from, size_t bytes) const {
  if (bytes == 0) return;
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, handle()), "copying on the device");
}

void Stream::clear(void* data, size_t bytes) const {
  if (bytes > 0) check(cudaMemsetAsync(data, 0, bytes, handle()), "clearing device memory");
}

void* Stream::at_least(MemoryPool::Block& block, size_t bytes) {
  if (!block || block.get_deleter().bytes < bytes) {
    block.reset();
    block = memory_.take(bytes + bytes / 2);
  }
  return block.get();
}

const std::byte* Stream::send_bytes(Parts parts) {
  size_t bytes = 0;
  for (const std::span<const std::byte> part : parts) bytes += padded(part.size());
  void* destination = at_least(sent_, bytes);
  upload_joined(destination, parts);
  return static_cast<const std::byte*>(destination);
}

}  // namespace coppice::cuda
