// It is the driver's context that is put back, since that may be none at all. cudaSetDevice() would
// open the first GPU in its place, which takes hundreds of megabytes there.
#include "runtime/cuda/current_gpu.h"

#include <map>

#include "runtime/cuda/health.h"
#include "runtime/platform/library.h"

namespace rcudaenv::cuda {
namespace {

// The declarations follow cuda.h.
struct Contexts {
  platform::Library driver{"libcuda.so.1"};  // which the runtime has loaded
  int (*get_current)(CUctx_st**) = nullptr;
  int (*set_current)(CUctx_st*) = nullptr;
  std::map<int, CUctx_st*> of_gpu;

  Contexts() {
    if (!driver)
      throw Error(ErrorKind::device, "Can't load the NVIDIA driver: " + driver.problem());
    get_current = reinterpret_cast<decltype(get_current)>(driver.symbol("cuCtxGetCurrent"));
    set_current = reinterpret_cast<decltype(set_current)>(driver.symbol("cuCtxSetCurrent"));
    if (get_current == nullptr || set_current == nullptr) {
      throw Error(ErrorKind::device,
                  "The NVIDIA driver's libcuda.so.1 lacks cuCtxGetCurrent() or cuCtxSetCurrent().");
    }
  }
};

Contexts* contexts = nullptr;

}  // namespace

void OnGpu::prepare() {
  if (contexts == nullptr) contexts = new Contexts;
}

OnGpu::OnGpu(int index) noexcept {
  if (!owns_cuda()) return;
  CUctx_st*& own = contexts->of_gpu[index];
  contexts->get_current(&before_);
  if (before_ != nullptr && before_ == own) return;
  if (cudaSetDevice(index) == cudaSuccess) contexts->get_current(&own);

  // With no context, the first GPU counts as current already.
  must_restore_ = before_ != nullptr || index != 0;
}

OnGpu::~OnGpu() {
  if (must_restore_) contexts->set_current(before_);
}

OnGpu select_gpu(int index) {
  check_usable();
  return OnGpu(index);
}

}  // namespace rcudaenv::cuda
