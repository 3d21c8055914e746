#include "runtime/cuda/queue.h"

#include "runtime/cuda/current_gpu.h"
#include "runtime/cuda/gpu_code.h"
#include "runtime/cuda/health.h"

namespace rcudaenv::cuda {
namespace {

class CudaMarker final : public Marker {
 public:
  CudaMarker(int index, cudaStream_t stream, bool is_timed)
      : event(make_event(is_timed)), index_(index) {
    check(cudaEventRecord(event.get(), stream), "record an event");
  }

  ~CudaMarker() override {
    const OnGpu selected(index_);
    if (!owns_cuda()) static_cast<void>(event.release());
    event.reset();
  }

  bool is_reached() const override {
    const OnGpu selected = select_gpu(index_);
    return is_done(cudaEventQuery(event.get()));
  }

  double seconds_since(const Marker& earlier) const override {
    const OnGpu selected = select_gpu(index_);
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, static_cast<const CudaMarker&>(earlier).event.get(),
                               event.get()),
          "time two events");
    return milliseconds / 1e3;
  }

  Event event;

 private:
  int index_;
};

}  // namespace

void CudaQueue::upload(void* to, const void* from, std::size_t bytes) {
  const OnGpu selected = select_gpu(home_->index);
  home_->transfers.upload(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes,
                          stream_.get());
}

void CudaQueue::download(void* to, const void* from, std::size_t bytes) {
  const OnGpu selected = select_gpu(home_->index);
  home_->transfers.download(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes,
                            stream_.get());
}

void CudaQueue::copy(void* to, const void* from, std::size_t bytes) {
  const OnGpu selected = select_gpu(home_->index);
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_.get()), "copy memory");
}

void CudaQueue::fill_zero(void* data, std::size_t bytes) {
  const OnGpu selected = select_gpu(home_->index);
  check(cudaMemsetAsync(data, 0, bytes, stream_.get()), "clear memory");
}

void CudaQueue::launch(Kernel kernel, const Grid& grid, const void* const* arguments) {
  const OnGpu selected = select_gpu(home_->index);
  launch_kernel(kernel, grid, arguments, stream_.get());
}

Algebra& CudaQueue::algebra() {
  home_->algebra->stream = stream_.get();
  return *home_->algebra;
}

std::unique_ptr<Marker> CudaQueue::mark(bool is_timed) {
  const OnGpu selected = select_gpu(home_->index);
  return std::make_unique<CudaMarker>(home_->index, stream_.get(), is_timed);
}

void CudaQueue::wait_for(const Marker& marker) {
  const OnGpu selected = select_gpu(home_->index);
  check(cudaStreamWaitEvent(stream_.get(), static_cast<const CudaMarker&>(marker).event.get(), 0),
        "wait for an event");
}

void CudaQueue::synchronize() {
  const OnGpu selected = select_gpu(home_->index);
  check(cudaStreamSynchronize(stream_.get()), "finish its work");
}

bool CudaQueue::is_idle() {
  const OnGpu selected = select_gpu(home_->index);
  return is_done(cudaStreamQuery(stream_.get()));
}

}  // namespace rcudaenv::cuda
