// Which GPU CUDA's calls go to. That is a setting of the thread, which other libraries share.
#pragma once
#include "support/noncopyable.h"

struct CUctx_st;

namespace rcudaenv::cuda {

// Makes a GPU current while it lives, and then puts back what was. Every call that takes one of the
// GPU's handles needs one, or CUDA might open the first GPU for it.
class OnGpu : NonCopyable {
 public:
  // Finds the driver's functions, before the first OnGpu. It may throw.
  static void prepare();

  // For finalisers, which can't throw. A failure shows in the calls that follow.
  explicit OnGpu(int index) noexcept;
  ~OnGpu();

 private:
  CUctx_st* before_ = nullptr;
  bool must_restore_ = false;
};

// The same, but it throws unless this process can use CUDA.
[[nodiscard]] OnGpu select_gpu(int index);

}  // namespace rcudaenv::cuda
