#include "runtime/cuda/algebra.h"

#include <algorithm>
#include <string>

#include "runtime/cuda/algebra_api.h"
#include "runtime/cuda/current_gpu.h"
#include "runtime/cuda/health.h"
#include "runtime/cuda/toolkit_library.h"

namespace rcudaenv::cuda {
namespace {

bool is_double(Matrix x) { return x.type == ElementType::float64; }
cudaDataType type_of(Matrix x) { return is_double(x) ? CUDA_R_64F : CUDA_R_32F; }
Form form_of(Factor x) { return x.is_transposed ? Form::transposed : Form::plain; }

void* element(Matrix x, i64 index) {
  return static_cast<std::byte*>(x.data) + bytes_of(x.type, index);
}

// A number that cuBLAS takes by address, in the matrices' type.
struct Scalar {
  double as_double;
  float as_float;

  const void* like(Matrix x) const {
    return is_double(x) ? static_cast<const void*>(&as_double) : &as_float;
  }
};

constexpr Scalar zero{0, 0};
constexpr Scalar one{1, 1};

Cublas open_cublas() {
  const ToolkitLibrary library(
      "cuBLAS", "multiplies matrices on the GPU",
      ToolkitLibrary::find("libcublas.so." + std::to_string(major_version())));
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
  const ToolkitLibrary library(
      "cuSOLVER", "factors matrices on the GPU",
      ToolkitLibrary::find("libcusolver.so." + std::to_string(major_version() - 1)));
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

// A library with its handle, which lasts as long as the device.
template <class Api, Api (*Open)()>
class Library {
 public:
  // Each call goes to the stream that the variable `stream` then holds.
  Library(const char* title, int index, const cudaStream_t& stream)
      : title_(title), index_(index), wanted_(&stream) {}

  void open() {
    const OnGpu selected = select_gpu(index_);
    typename Api::Handle handle = handle_;
    if (handle == nullptr) check(api().create(&handle));
    handle_ = handle;
  }

  template <class Function, class... Args>
  void call(Function Api::*function, Args... args) {
    const OnGpu selected = select_gpu(index_);
    open();
    if (stream_ != *wanted_) check(api().set_stream(handle_, *wanted_));
    stream_ = *wanted_;
    check((api().*function)(handle_, args...));
  }

 private:
  static const Api& api() {
    static const Api functions = Open();
    return functions;
  }

  void check(Status status) const {
    if (status == 0) return;
    cudaGetLastError();  // or a later call would report it again
    check_for_crash(*wanted_);
    if (status == Api::out_of_memory) {
      throw Error(ErrorKind::memory, title_ + " has run out of memory on the GPU.",
                  "Free the arrays that you no longer need with `cuda_free()`.");
    }
    throw Error(ErrorKind::device, title_ + " failed, with status " + std::to_string(status) + ".",
                "The GPU may be full. If it isn't, restart R.");
  }

  std::string title_;
  int index_;
  const cudaStream_t* wanted_;
  cudaStream_t stream_ = nullptr;
  typename Api::Handle handle_ = nullptr;
};

// The working memory for one call of cuSOLVER, and the integer in which it reports failure.
struct Workspace {
  Workspace(Device& owner, std::size_t device_bytes, std::size_t host_bytes)
      : device(&owner),
        on_device(owner.allocate(device_bytes)),
        on_host(owner.allocate(host_bytes, Memory::pinned)),
        status(owner.allocate(sizeof(int))) {}

  int* info() const { return status.as<int>(); }

  int wait() const {
    device->wait();
    int value = 0;
    device->download(&value, info(), sizeof value);
    return value;
  }

  Device* device;
  Buffer on_device;
  Buffer on_host;  // pinned, so that it outlives the call after an interrupt
  Buffer status;
};

class CudaAlgebra final : public StreamedAlgebra {
 public:
  CudaAlgebra(Device& device, int index)
      : device_(&device), blas_("cuBLAS", index, stream), solver_("cuSOLVER", index, stream) {}

  // Strict arithmetic rules out TF32, which rounds the factors to 11 bits.
  void multiply(Factor a, Factor b, Matrix product) override {
    const cudaDataType type = type_of(product);
    const i64 step = columns_per_call(product.rows, a.columns(), product.columns);
    for (i64 first = 0; first < product.columns; first += step) {
      const auto columns = static_cast<int>(std::min(step, product.columns - first));
      blas_.call(
          &Cublas::gemm, form_of(a), form_of(b), product.rows, columns, a.columns(),
          one.like(product), a.stored.data, type, a.stored.rows,
          element(b.stored, b.is_transposed ? first : first * b.stored.rows), type, b.stored.rows,
          zero.like(product), element(product, first * product.rows), type, product.rows,
          is_double(product) ? Arithmetic::float64 : Arithmetic::strict_float32, Algorithm::best);
    }
  }

  void prepare_to_multiply() override { blas_.open(); }

  int factor_lu(Matrix a, void* pivots) override {
    const cudaDataType type = type_of(a);
    std::size_t on_device = 0;
    std::size_t on_host = 0;
    solver_.call(&Cusolver::getrf_bytes, nullptr, a.rows, a.rows, type, a.data, a.rows, type,
                 &on_device, &on_host);
    Workspace work(*device_, on_device, on_host);
    solver_.call(&Cusolver::getrf, nullptr, a.rows, a.rows, type, a.data, a.rows,
                 static_cast<Cusolver::Index*>(pivots), type, work.on_device.get(), on_device,
                 work.on_host.get(), on_host, work.info());
    return work.wait();
  }

  int factor_cholesky(Matrix upper) override {
    const cudaDataType type = type_of(upper);
    std::size_t on_device = 0;
    std::size_t on_host = 0;
    solver_.call(&Cusolver::potrf_bytes, nullptr, Triangle::upper, upper.rows, type, upper.data,
                 upper.rows, type, &on_device, &on_host);
    Workspace work(*device_, on_device, on_host);
    solver_.call(&Cusolver::potrf, nullptr, Triangle::upper, upper.rows, type, upper.data,
                 upper.rows, type, work.on_device.get(), on_device, work.on_host.get(), on_host,
                 work.info());
    return work.wait();
  }

  void solve_lu(Factor lu, void* pivots, Matrix b) override {
    const Workspace work(*device_, 0, 0);
    solver_.call(&Cusolver::getrs, nullptr, form_of(lu), b.rows, b.columns, type_of(b),
                 lu.stored.data, b.rows, static_cast<Cusolver::Index*>(pivots), type_of(b), b.data,
                 b.rows, work.info());
  }

  void solve_triangular(Factor triangle, bool is_upper, Matrix b) override {
    const auto solve = [&](auto routine, auto alpha) {
      using T = decltype(alpha);
      blas_.call(routine, Side::left, is_upper ? Triangle::upper : Triangle::lower,
                 form_of(triangle), Diagonal::stored, b.rows, b.columns, &alpha,
                 static_cast<const T*>(triangle.stored.data), triangle.stored.rows,
                 static_cast<T*>(b.data), b.rows);
    };
    is_double(b) ? solve(&Cublas::dtrsm, 1.0) : solve(&Cublas::strsm, 1.0F);
  }

 private:
  // All of them, unless a watchdog would end so long a call.
  i64 columns_per_call(int rows, int depth, int columns) const {
    constexpr i64 tile = 256;  // fewer would leave the GPU idle
    if (!device_->info().has_watchdog) return columns;
    const double tiles = device_->per_slice(static_cast<double>(rows) * depth * tile);
    return tile * (1 + static_cast<i64>(tiles));
  }

  Device* device_;
  Library<Cublas, open_cublas> blas_;
  Library<Cusolver, open_cusolver> solver_;
};

}  // namespace

std::unique_ptr<StreamedAlgebra> make_algebra(Device& device, int index) {
  return std::make_unique<CudaAlgebra>(device, index);
}

}  // namespace rcudaenv::cuda
