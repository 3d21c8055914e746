// The CUDA back end of a build without CUDA.
#include "build_config.h"
#include "runtime/cuda/cuda_c.h"
#include "runtime/cuda/gpus.h"
#include "runtime/cuda/nvrtc.h"
#include "support/error.h"

namespace rcudaenv {
namespace {

Error not_built() {
  return {ErrorKind::device,
          std::string("rcudaenv was installed without CUDA: ") + build::no_cuda_reason + ".",
          "To use a GPU, install the CUDA toolkit (12 or newer), set `CUDA_HOME` to its folder, "
          "and reinstall rcudaenv with `RCUDAENV_CUDA=require`."};
}

}  // namespace

std::string driver_version() { return ""; }
const std::vector<GpuProperties>& visible_gpus() { throw not_built(); }
Device& gpu_device(int /*index*/) { throw not_built(); }
std::vector<Device*> open_gpus() { return {}; }

std::string nvrtc::version() { throw not_built(); }
nvrtc::Output nvrtc::compile(const Request& /*request*/) { throw not_built(); }

cuda::CompiledCudaC cuda::compile_cuda_c(const UserSource& /*source*/, int /*architecture*/,
                                         const host::Folders& /*folders*/) {
  throw not_built();
}

}  // namespace rcudaenv
