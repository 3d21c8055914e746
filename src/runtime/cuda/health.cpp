#include "runtime/cuda/health.h"

#include "runtime/platform/system.h"

namespace rcudaenv::cuda {
namespace {

cudaError_t crash = cudaSuccess;

bool is_kernels_fault(cudaError_t status) {
  constexpr int tensor_memory_leak = 721;
  return status == cudaErrorIllegalAddress || status == cudaErrorAssert ||
         (status >= cudaErrorHardwareStackError && status <= cudaErrorLaunchFailure) ||
         static_cast<int>(status) == tensor_memory_leak;
}

// The errors after which driver_types.h says that the process must be relaunched. Those that older
// toolkits don't name are given by number.
bool is_crash(cudaError_t status) {
  constexpr int contained = 226;
  return is_kernels_fault(status) || status == cudaErrorLaunchTimeout ||
         status == cudaErrorMpsClientTerminated || status == cudaErrorExternalDevice ||
         static_cast<int>(status) == contained;
}

Error error_for_crash() {
  const std::string restart = " R must restart to use it again.";
  const std::string meanwhile = R"(Until then, `device = "cpu"` works.)";
  const std::string cause = std::string("CUDA says: ") + cudaGetErrorString(crash) + ".";
  if (crash == cudaErrorLaunchTimeout) {
    return {
        ErrorKind::device,
        "The GPU drives a display, and its watchdog ended a kernel that ran for seconds." + restart,
        meanwhile + " Give each launch less work, or use a GPU that has no display.", cause};
  }
  if (is_kernels_fault(crash)) {
    return {ErrorKind::device, "A kernel has crashed the GPU." + restart,
            meanwhile + " NVIDIA's compute-sanitizer finds the mistake.", cause};
  }
  return {ErrorKind::device, "The GPU or its driver has failed." + restart, meanwhile, cause};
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
  if (is_ruined()) throw error_for_crash();
}

void check_for_crash(cudaStream_t stream) {
  const cudaError_t status = cudaStreamQuery(stream);
  if (is_crash(status)) fail(status, "finish its work");
  cudaGetLastError();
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
