#include "runtime/cuda/health.h"

#include "runtime/cuda/handles.h"
#include "runtime/platform.h"

namespace rcudaenv::cuda {
namespace {

cudaError_t crash = cudaSuccess;

// Those that driver_types.h says leave the process in an inconsistent state.
bool is_crash(cudaError_t status) {
  return status == cudaErrorIllegalAddress || status == cudaErrorLaunchTimeout ||
         status == cudaErrorAssert ||
         (status >= cudaErrorHardwareStackError && status <= cudaErrorLaunchFailure);
}

}  // namespace

bool owns_cuda() {
  static const long owner = platform::process_id();
  return owner == platform::process_id();
}

void claim_process() {
  if (owns_cuda()) return;
  throw Error(ErrorKind::device,
              "The GPU can't be used in a forked child of an R process that has used CUDA.",
              R"(Use `device = "cpu"` here, or workers from `parallel::makePSOCKcluster()`.)");
}

bool is_ruined() { return crash != cudaSuccess; }

void check_usable() {
  claim_process();
  if (!is_ruined()) return;
  throw Error(
      ErrorKind::device, "A kernel has crashed the GPU. R must restart to use it again.",
      R"(Until then, `device = "cpu"` works. NVIDIA's compute-sanitizer finds the mistake.)",
      std::string("CUDA says: ") + cudaGetErrorString(crash) + ".");
}

void check_for_crash(cudaStream_t stream) {
  const cudaError_t status = cudaStreamQuery(stream);
  if (is_crash(status)) fail(status, "finish its work");
  cudaGetLastError();
}

void select_gpu(int index) {
  check_usable();
  check(cudaSetDevice(index), "select the GPU");
}

void fail(cudaError_t status, const char* action) {
  cudaGetLastError();  // or a later call would report it again
  if (is_crash(status)) crash = status;
  if (is_ruined()) check_usable();
  const std::string problem =
      std::string("CUDA failed to ") + action + ": " + cudaGetErrorString(status) + ".";
  if (status == cudaErrorMemoryAllocation) {
    throw Error(ErrorKind::memory, problem, "`nvidia-smi` shows what holds the GPU's memory.");
  }
  throw Error(ErrorKind::device, problem, R"(Restart R, or use `device = "cpu"`.)");
}

}  // namespace rcudaenv::cuda
