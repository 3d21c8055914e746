#include "runtime/cpu/device.h"

#include <array>
#include <cstdlib>
#include <new>
#include <vector>

#include "runtime/cpu/queue.h"
#include "runtime/cpu/thread_blocks.h"
#include "runtime/cpu/toolchain.h"
#include "runtime/device/graph.h"
#include "runtime/jit/built_targets.h"
#include "runtime/platform/system.h"

namespace rcudaenv {
namespace {

bool processor_runs(Target target) {
#ifdef __x86_64__
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (target == Target::avx2) return avx2;
  if (target == Target::avx512) {
    return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq");
  }
#endif
  return target == Target::baseline;
}

// The widest instruction set that was built, runs here, and is within RCUDAENV_SIMD.
Target choose_target() {
  const char* variable = std::getenv("RCUDAENV_SIMD");
  const std::string widest = variable != nullptr && *variable != '\0' ? variable : "avx512";
  Target chosen = Target::baseline;
  for (const Target target : {Target::baseline, Target::avx2, Target::avx512}) {
    if (is_built(target) && processor_runs(target)) chosen = target;
    if (widest == simd_name(target)) return chosen;
  }
  throw Error(ErrorKind::argument,
              R"(The variable `RCUDAENV_SIMD` must be "baseline", "avx2" or "avx512".)");
}

// The rate of one core, so that slices are the same for any number of threads.
constexpr double nominal_multiply_adds_per_second = 2e10;

class CpuDevice final : public Device {
 public:
  CpuDevice()
      : Device({"cpu", choose_target(), 0, nominal_multiply_adds_per_second,
                platform::total_memory(), cpu::max_shared_bytes, 0}) {
    open_stream();
  }

  MemoryUse memory_use() override { return {used(), used(), platform::available_memory()}; }

  Mailbox mailbox() override {
    return {static_cast<Mail*>(area(3)), &notices_, {host::interrupt_flag(), cpu::should_stop}};
  }

  std::unique_ptr<Toolchain> toolchain(const host::Folders& folders) override {
    return cpu::make_toolchain(info().target, folders);
  }

  std::unique_ptr<Replay> instantiate(const std::vector<GraphNode>& nodes) override {
    return cpu::make_replay(*this, nodes);
  }

 private:
  static constexpr std::size_t cache_line = 64;

  struct alignas(cache_line) ScratchArea {
    std::array<std::byte, Scratch::bytes> bytes;
  };

  void* area(std::size_t which) {
    scratch_.resize(4);
    return &scratch_[which];
  }

  Scratch scratch_areas() override { return {area(0), area(1), area(2), Scratch::bytes}; }

  // The system's allocator is the pool.
  void* try_allocate(std::size_t bytes, Memory /*memory*/) override {
    if (!has_room_for(bytes)) return nullptr;
    void* data = ::operator new (bytes, std::align_val_t{cache_line}, std::nothrow);
    if (data != nullptr) platform::advise_huge_pages(data, bytes);
    return data;
  }

  void deallocate(const Allocation& allocation) noexcept override {
    ::operator delete (allocation.data, std::align_val_t{cache_line});
  }

  std::unique_ptr<Queue> make_queue() override { return cpu::make_queue(*this); }

  // Linux promises memory that it lacks, and kills the process that then touches it. So ask what is
  // there, though not for every small buffer: asking takes longer than filling one.
  bool has_room_for(std::size_t bytes) {
    constexpr std::size_t unchecked_limit = std::size_t{64} << 20;
    unchecked_ += bytes;
    if (unchecked_ < unchecked_limit) return true;
    if (bytes + 4 * unchecked_limit > platform::available_memory()) return false;
    unchecked_ = 0;
    return true;
  }

  std::vector<ScratchArea> scratch_;
  Notices notices_{};
  std::size_t unchecked_ = 0;
};

}  // namespace

// Never destroyed, because arrays may be finalised as late as the end of the process.
Device& cpu_device() {
  static auto* const device = new CpuDevice;
  return *device;
}

const char* simd_name(Target target) {
  if (target == Target::avx512) return "avx512";
  return target == Target::avx2 ? "avx2" : "baseline";
}

}  // namespace rcudaenv
