#include "kernels/r_kernel.h"

#include "compiler/ir/compile_error.h"

namespace rcudaenv {

UserKernel load_r_kernel(Device& device, const compiler::KernelSource& source) {
  if (source.shared_bytes > max_static_shared_bytes) {
    throw compiler::CompileError(
        "Its shared arrays take " + std::to_string(source.shared_bytes) +
        " bytes, but the limit is " + std::to_string(max_static_shared_bytes) +
        ". One without a `dim` can have more, from `shared =` in the brackets.");
  }
  const std::shared_ptr<const Module> module = device.load(source.code);
  Kernel kernel = module->kernel("r_kernel");
  kernel.runs_one_thread = !device.is_gpu();
  return {device, kernel, source.shared_bytes};
}

}  // namespace rcudaenv
