#include "runtime/cpu/cpu_device.h"

#include <array>
#include <cstdlib>
#include <cstring>
#include <new>
#include <vector>

#include "runtime/cpu/cpu_algebra.h"
#include "runtime/cpu/cpu_toolchain.h"
#include "runtime/error.h"
#include "runtime/parallel.h"
#include "runtime/platform.h"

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

// One core's, so that slices are the same for any number of threads.
constexpr double nominal_multiply_adds_per_second = 2e10;

class CpuDevice final : public Device {
 public:
  CpuDevice()
      : Device({"cpu", choose_target(), 0, nominal_multiply_adds_per_second,
                platform::total_memory()}) {}

  MemoryUse memory_use() override { return {used(), used(), platform::available_memory()}; }

  Scratch scratch() override {
    scratch_.resize(3);
    return {&scratch_[0], &scratch_[1], &scratch_[2]};
  }

  void upload(void* to, const void* from, std::size_t bytes) override { copy(to, from, bytes); }
  void download(void* to, const void* from, std::size_t bytes) override { copy(to, from, bytes); }

  void copy(void* to, const void* from, std::size_t bytes) override {
    parallel_copy(to, from, bytes);
  }

  void fill_zero(void* data, std::size_t bytes) override {
    if (bytes == 0) return;
    parallel_for(static_cast<i64>(bytes), i64{1} << 20, [=](i64 begin, i64 end) {
      std::memset(static_cast<std::byte*>(data) + begin, 0, static_cast<std::size_t>(end - begin));
    });
  }

  Algebra& algebra() override { return cpu::algebra(); }

  void launch(Kernel kernel, LaunchShape shape, const void* const* arguments) override {
    const auto run_block = reinterpret_cast<CpuKernel>(const_cast<void*>(kernel.entry));
    parallel_for(shape.blocks, 1, [=](i64 begin, i64 end) {
      for (i64 block = begin; block < end; ++block) run_block(arguments, block);
    });
  }

  void synchronize() override {}
  bool is_idle() override { return true; }

 private:
  static constexpr std::size_t cache_line = 64;

  struct alignas(cache_line) ScratchArea {
    std::array<std::byte, Scratch::bytes> bytes;
  };

  // The system's allocator is the pool.
  void* try_allocate(std::size_t bytes) override {
    if (!has_room_for(bytes)) return nullptr;
    void* data = ::operator new (bytes, std::align_val_t{cache_line}, std::nothrow);
    if (data != nullptr) platform::advise_huge_pages(data, bytes);
    return data;
  }

  void deallocate(void* data) noexcept override {
    ::operator delete (data, std::align_val_t{cache_line});
  }

  std::unique_ptr<Toolchain> toolchain(const host::Folders& folders) override {
    return cpu::make_toolchain(info().target, folders);
  }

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
