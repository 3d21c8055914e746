#include "runtime/cuda/algebra_api.h"

#include "runtime/cuda/toolkit_library.h"

namespace rcudaenv::cuda {
namespace {

Cublas open_cublas() {
  ToolkitLibrary library("cuBLAS", "multiplies matrices on the GPU");
  library.open(ToolkitLibrary::find("libcublas.so." + std::to_string(major_version())));
  Cublas api{};
  library.bind("cublasCreate_v2", api.create);
  library.bind("cublasSetStream_v2", api.set_stream);
  library.bind("cublasGemmEx", api.gemm);
  library.bind("cublasDtrsm_v2", api.dtrsm);
  library.bind("cublasStrsm_v2", api.strsm);
  return api;
}

// Its own version is one behind the toolkit's.
Cusolver open_cusolver() {
  ToolkitLibrary library("cuSOLVER", "factors matrices on the GPU");
  library.open(ToolkitLibrary::find("libcusolver.so." + std::to_string(major_version() - 1)));
  Cusolver api{};
  library.bind("cusolverDnCreate", api.create);
  library.bind("cusolverDnSetStream", api.set_stream);
  library.bind("cusolverDnXgetrf_bufferSize", api.getrf_bytes);
  library.bind("cusolverDnXgetrf", api.getrf);
  library.bind("cusolverDnXgetrs", api.getrs);
  library.bind("cusolverDnXpotrf_bufferSize", api.potrf_bytes);
  library.bind("cusolverDnXpotrf", api.potrf);
  return api;
}

}  // namespace

const Cublas& cublas() {
  static const Cublas api = open_cublas();
  return api;
}

const Cusolver& cusolver() {
  static const Cusolver api = open_cusolver();
  return api;
}

}  // namespace rcudaenv::cuda
