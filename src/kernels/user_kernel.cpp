#include "kernels/user_kernel.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "compiler/ir/compile_error.h"

namespace rcudaenv {
namespace {

// Every GPU that CUDA 12 supports has these. A CPU keeps to them, so that a script can move.
constexpr double max_threads = 1024;
constexpr Extent3 max_threads_along = {1024, 1024, 64};
constexpr Extent3 max_blocks_along = {0x1p31 - 1, 65535, 65535};

// A block can have more only as dynamic shared memory, and after asking for it.
constexpr std::size_t max_static_shared_bytes = std::size_t{48} << 10;

Dim3 within(const Extent3& wanted, const Extent3& most, const std::string& what) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (wanted[axis] <= most[axis]) continue;
    throw Error(ErrorKind::argument, "The launch has " + format_number(wanted[axis]) + " " + what +
                                         " along axis " + std::to_string(axis + 1) +
                                         ", but the limit is " +
                                         std::to_string(static_cast<i64>(most[axis])) + ".");
  }
  return {static_cast<unsigned>(wanted[0]), static_cast<unsigned>(wanted[1]),
          static_cast<unsigned>(wanted[2])};
}

}  // namespace

std::string format_number(double count) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.15g", count);
  return text.data();
}

UserKernel::UserKernel(Device& device, Kernel kernel, std::optional<std::size_t> shared_bytes)
    : device_(&device),
      kernel_(kernel),
      module_(kernel.module->shared_from_this()),
      facts_(module_->facts(kernel)),
      shared_bytes_(facts_ ? facts_->shared_bytes : shared_bytes) {}

Dim3 UserKernel::checked_threads(const Extent3& threads) const {
  const double count = threads[0] * threads[1] * threads[2];
  const double most = facts_ && count <= max_threads ? facts_->max_threads : max_threads;
  if (count <= most) return within(threads, max_threads_along, "threads");
  throw Error(ErrorKind::argument,
              "The launch has " + format_number(count) + " threads in a block, but the limit is " +
                  format_number(most) + ".",
              "Use more blocks, of fewer threads.",
              most < max_threads
                  ? "This kernel's limit comes from its " + std::to_string(facts_->registers) +
                        " registers a thread, or its `__launch_bounds__`."
                  : "");
}

unsigned UserKernel::allow_shared_memory(double bytes) {
  const std::size_t fixed = shared_bytes_.value_or(0);
  const std::size_t most = device_->info().shared_memory;
  const double all = bytes + static_cast<double>(fixed);
  if (all > static_cast<double>(most)) {
    throw Error(ErrorKind::argument, "The launch needs " + format_number(all) +
                                         " bytes of shared memory in a block, but the limit is " +
                                         std::to_string(most) + ".");
  }
  // Always the most, since a graph may hold an earlier launch with more than this one.
  if (all > max_static_shared_bytes) module_->allow_shared_memory(kernel_, most - fixed);
  return static_cast<unsigned>(bytes);
}

int UserKernel::blocks_per_multiprocessor(const Grid& grid) const {
  return module_->blocks_per_multiprocessor(kernel_, static_cast<int>(volume(grid.threads)),
                                            grid.shared_bytes);
}

// The size that keeps the most threads resident. It is a power of two, which kernels that halve a
// block's work expect.
int UserKernel::best_threads(unsigned shared_bytes) {
  if (!facts_) return 256;
  if (best_threads_ && best_threads_->first == shared_bytes) return best_threads_->second;
  int best = 1;
  int most_resident = 0;
  for (const int threads : {256, 128, 512, 1024, 64, 32}) {
    if (threads > facts_->max_threads) continue;
    const int resident =
        threads * module_->blocks_per_multiprocessor(kernel_, threads, shared_bytes);
    if (resident > most_resident) best = threads;
    most_resident = std::max(most_resident, resident);
  }
  best_threads_ = {shared_bytes, best};
  return best;
}

Grid UserKernel::grid_for(const LaunchRequest& request) {
  const unsigned shared_bytes = allow_shared_memory(request.shared_bytes);
  Extent3 threads{};
  if (request.threads) {
    threads = *request.threads;
  } else {
    // A warp goes down a column, which is how R stores a matrix.
    const double all = best_threads(shared_bytes);
    const bool is_flat = (*request.n)[1] == 1 && (*request.n)[2] == 1;
    threads = is_flat || all < 32 ? Extent3{all, 1, 1} : Extent3{32, all / 32, 1};
  }
  Extent3 blocks = request.blocks.value_or(Extent3{});
  for (std::size_t axis = 0; axis < 3 && request.n; ++axis) {
    blocks[axis] = std::ceil((*request.n)[axis] / threads[axis]);
  }
  const Dim3 block = checked_threads(threads);
  return {within(blocks, max_blocks_along, "blocks"), block, shared_bytes};
}

void UserKernel::launch(const Grid& grid, KernelArguments arguments) const {
  if (volume(grid.blocks) == 0) return;
  device_->expect_mail();
  device_->launch(kernel_, grid, arguments);
  device_->deliver_early_mail();
}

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
