// Kernels that were compiled at run time. Device::load() makes them.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "runtime/jit/kernel.h"
#include "support/error.h"
#include "support/noncopyable.h"

namespace rcudaenv {

// What a GPU's compiler made of a kernel.
struct KernelFacts {
  int registers;
  std::size_t shared_bytes;  // static
  std::size_t local_bytes;
  int max_threads;
};

// A module's kernels can be launched for as long as it lives. It can be destroyed while some of
// them are still queued.
class Module : public std::enable_shared_from_this<Module>, NonCopyable {
 public:
  virtual ~Module() = default;

  // An extern "C" kernel, which on a CPU is a CpuKernel.
  virtual Kernel kernel(const std::string& name) const = 0;

  // Its address on the device.
  virtual void* variable(const std::string& name) const = 0;

  // How many blocks of `threads` can run at once. 1 on a CPU.
  virtual int blocks_per_multiprocessor(Kernel kernel, int threads,
                                        std::size_t shared_bytes = 0) const = 0;

  // None on a CPU.
  virtual std::optional<KernelFacts> facts(Kernel /*kernel*/) const { return std::nullopt; }

  // A GPU must be told before a block has over 48 kB.
  virtual void allow_shared_memory(Kernel /*kernel*/, std::size_t /*dynamic_bytes*/) const {}

 protected:
  static Error no_such_kernel(const std::string& name) {
    return {ErrorKind::argument, "The compiled code has no kernel `" + name + "`.",
            R"(A kernel must be declared `extern "C"`.)"};
  }
};

}  // namespace rcudaenv
