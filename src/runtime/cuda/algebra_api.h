// The functions of cuBLAS and cuSOLVER that we call. They follow cublas_api.h and cusolverDn.h.
#pragma once

#include <cuda_runtime_api.h>
#include <library_types.h>

#include <cstddef>
#include <cstdint>

namespace rcudaenv::cuda {

using Status = int;  // 0 for success

enum class Form { plain = 0, transposed = 1 };
enum class Triangle { lower = 0, upper = 1 };
enum class Side { left = 0 };
enum class Diagonal { stored = 0 };
enum class Arithmetic { strict_float32 = 69, float64 = 70 };
enum class Algorithm { best = -1 };

struct Cublas {
  using Handle = struct OpaqueCublas*;
  static constexpr Status out_of_memory = 3;

  template <class T>
  using Trsm = Status (*)(Handle, Side, Triangle, Form, Diagonal, int m, int n, const T* alpha,
                          const T* a, int lda, T* b, int ldb);

  Status (*create)(Handle*);
  Status (*set_stream)(Handle, cudaStream_t);
  Status (*gemm)(Handle, Form, Form, int m, int n, int k, const void* alpha, const void* a,
                 cudaDataType, int lda, const void* b, cudaDataType, int ldb, const void* beta,
                 void* c, cudaDataType, int ldc, Arithmetic, Algorithm);
  Trsm<double> dtrsm;
  Trsm<float> strsm;
};

struct Cusolver {
  using Handle = struct OpaqueCusolver*;
  using Options = struct OpaqueCusolverOptions*;  // null for the defaults
  using Index = std::int64_t;
  static constexpr Status out_of_memory = 2;

  Status (*create)(Handle*);
  Status (*set_stream)(Handle, cudaStream_t);
  Status (*getrf_bytes)(Handle, Options, Index m, Index n, cudaDataType, const void* a, Index lda,
                        cudaDataType, std::size_t* on_device, std::size_t* on_host);
  Status (*getrf)(Handle, Options, Index m, Index n, cudaDataType, void* a, Index lda,
                  Index* pivots, cudaDataType, void* on_device, std::size_t, void* on_host,
                  std::size_t, int* info);
  Status (*getrs)(Handle, Options, Form, Index n, Index columns, cudaDataType, const void* a,
                  Index lda, const Index* pivots, cudaDataType, void* b, Index ldb, int* info);
  Status (*potrf_bytes)(Handle, Options, Triangle, Index n, cudaDataType, const void* a, Index lda,
                        cudaDataType, std::size_t* on_device, std::size_t* on_host);
  Status (*potrf)(Handle, Options, Triangle, Index n, cudaDataType, void* a, Index lda,
                  cudaDataType, void* on_device, std::size_t, void* on_host, std::size_t,
                  int* info);
};

}  // namespace rcudaenv::cuda
