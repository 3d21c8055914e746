#include "runtime/cuda/cuda_queue.h"

#include "runtime/cuda/gpu_code.h"
#include "runtime/cuda/health.h"

namespace rcudaenv::cuda {
namespace {

bool is_done(cudaError_t status) {
  if (status != cudaErrorNotReady) check(status, "finish its work");
  return status == cudaSuccess;
}

class CudaMarker final : public Marker {
 public:
  CudaMarker(cudaStream_t stream, bool is_timed) : event(make_event(is_timed)) {
    check(cudaEventRecord(event.get(), stream), "record an event");
  }

  ~CudaMarker() override {
    if (!owns_cuda()) static_cast<void>(event.release());
  }

  bool is_reached() const override {
    check_usable();
    return is_done(cudaEventQuery(event.get()));
  }

  double seconds_since(const Marker& earlier) const override {
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, static_cast<const CudaMarker&>(earlier).event.get(),
                               event.get()),
          "time two events");
    return milliseconds / 1e3;
  }

  Event event;
};

}  // namespace

cudaStream_t CudaQueue::activate() const {
  select_gpu(home_->index);
  return stream_.get();
}

void CudaQueue::upload(void* to, const void* from, std::size_t bytes) {
  home_->staging.upload(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes,
                        activate());
}

void CudaQueue::download(void* to, const void* from, std::size_t bytes) {
  home_->staging.download(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes,
                          activate());
}

void CudaQueue::copy(void* to, const void* from, std::size_t bytes) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, activate()), "copy memory");
}

void CudaQueue::fill_zero(void* data, std::size_t bytes) {
  check(cudaMemsetAsync(data, 0, bytes, activate()), "clear memory");
}

void CudaQueue::launch(Kernel kernel, const Grid& grid, const void* const* arguments) {
  launch_kernel(kernel, grid, arguments, activate());
}

Algebra& CudaQueue::algebra() {
  home_->algebra->stream = activate();
  return *home_->algebra;
}

std::unique_ptr<Marker> CudaQueue::mark(bool is_timed) {
  return std::make_unique<CudaMarker>(activate(), is_timed);
}

void CudaQueue::wait_for(const Marker& marker) {
  check(cudaStreamWaitEvent(activate(), static_cast<const CudaMarker&>(marker).event.get(), 0),
        "wait for an event");
}

void CudaQueue::synchronize() { check(cudaStreamSynchronize(activate()), "finish its work"); }

// It is called in a tight loop, and the stream knows its own device.
bool CudaQueue::is_idle() {
  check_usable();
  return is_done(cudaStreamQuery(stream_.get()));
}

}  // namespace rcudaenv::cuda
