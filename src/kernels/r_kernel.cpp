#include "kernels/r_kernel.h"

#include "compiler/frontend/effects.h"
#include "compiler/passes/unrolling.h"

namespace rcudaenv {

using namespace compiler;

RKernel compile_r_kernel(const Closure& function, std::vector<KernelArgument> arguments,
                         bool has_checks) {
  const auto build = [&](int short_vector) {
    Ir ir;
    ir.poll = host::check_interrupt;
    const LoweredKernel lowered = lower_kernel(ir, function, arguments, short_vector, has_checks);
    std::vector<bool> is_written(arguments.size());
    for (const KernelArray& array : lowered.body.arrays) {
      if (array.is_argument()) item(is_written, array.argument) = array.is_written;
    }
    return std::make_unique<RKernel>(RKernel{arguments, is_written, find_hazards(lowered.body),
                                             emit_kernel(ir, lowered.body), lowered.sites,
                                             lowered.warnings});
  };
  while (true) {
    try {
      return *best_unrolled(build, [](const RKernel& kernel) { return kernel.source.steps; });
    } catch (const WritesToValue& written) {
      item(arguments, written.argument).passing = KernelArgument::Passing::array;
      item(arguments, written.argument).is_written_number = true;
    }
  }
}

UserKernel load_r_kernel(Device& device, const KernelSource& source) {
  if (source.shared_bytes > max_static_shared_bytes) {
    throw CompileError("Its shared arrays take " + std::to_string(source.shared_bytes) +
                       " bytes, but the limit is " + std::to_string(max_static_shared_bytes) +
                       ". One without a `dim` can have more, from `shared =` in the brackets.");
  }
  const std::shared_ptr<const Module> module = device.load(source.code);
  Kernel kernel = module->kernel("r_kernel");
  kernel.runs_one_thread = !device.is_gpu();
  return {device, kernel, source.shared_bytes};
}

}  // namespace rcudaenv
