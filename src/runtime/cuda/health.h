// Turns CUDA's status codes into exceptions, and tracks whether this process can still use CUDA.
#pragma once

#include <cuda_runtime_api.h>

#include "support/error.h"

namespace rcudaenv::cuda {

// `action` completes "CUDA failed to ...".
[[noreturn]] void fail(cudaError_t status, const char* action);

inline void check(cudaError_t status, const char* action) {
  if (status != cudaSuccess) fail(status, action);
}

// The same for the status of a query. Returns whether the work that it asks about has finished.
inline bool is_done(cudaError_t status, const char* action = "finish its work") {
  if (status != cudaErrorNotReady) check(status, action);
  return status == cudaSuccess;
}

// CUDA doesn't work in a forked child of a process that started it. The first call claims CUDA for
// this process; later ones throw in any other.
void claim_process();
bool owns_cuda();

// A crash or a time-out ruins CUDA for the whole process. From then on, check_usable() throws.
bool is_ruined();
void check_usable();
void check_for_crash(cudaStream_t stream);  // for libraries, whose errors don't say

}  // namespace rcudaenv::cuda
