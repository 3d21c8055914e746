// A user's kernel on one device, with the shapes that it can be launched in.
#pragma once

#include <array>
#include <optional>

#include "compiler/codegen/emit_kernel.h"
#include "runtime/device/device.h"

namespace rcudaenv {

// Whole numbers from 0 up, which may be beyond any limit. Unused axes are 1.
using Extent3 = std::array<double, 3>;

// It has `blocks` and `threads`, or else `n` and perhaps `threads`.
struct LaunchRequest {
  std::optional<Extent3> blocks;
  std::optional<Extent3> threads;
  std::optional<Extent3> n;  // the threads wanted in all
  double shared_bytes = 0;
};

class UserKernel {
 public:
  // `shared_bytes` is the static shared memory, for a device that can't say.
  UserKernel(Device& device, Kernel kernel, std::optional<std::size_t> shared_bytes = std::nullopt);

  Device& device() const { return *device_; }
  const std::optional<KernelFacts>& facts() const { return facts_; }
  std::optional<std::size_t> static_shared_bytes() const { return shared_bytes_; }

  // If the request is beyond a limit, throws an error that names it. An `n` of 0 gives no blocks.
  Grid grid_for(const LaunchRequest& request);

  int blocks_per_multiprocessor(const Grid& grid) const;
  void launch(const Grid& grid, KernelArguments arguments) const;

 private:
  unsigned allow_shared_memory(double bytes);
  int best_threads(unsigned shared_bytes);
  Dim3 checked_threads(const Extent3& threads) const;

  Device* device_;
  Kernel kernel_;
  std::shared_ptr<const Module> module_;
  std::optional<KernelFacts> facts_;
  std::optional<std::size_t> shared_bytes_;
  std::optional<std::pair<unsigned, int>> best_threads_;  // for the last dynamic shared memory
};

// Loads a kernel that the compiler has made from a user's R function.
UserKernel load_r_kernel(Device& device, const compiler::KernelSource& source);

// A number with all its digits, for messages.
std::string format_number(double count);

}  // namespace rcudaenv
