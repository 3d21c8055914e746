// Where data live and kernels run: a GPU, or the CPU's threads.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "runtime/algebra.h"
#include "runtime/host.h"
#include "runtime/kernel.h"
#include "runtime/module.h"
#include "runtime/target.h"

namespace rcudaenv {

struct DeviceInfo {
  std::string id;  // "cpu" or "cuda:N"
  Target target;
  int multiprocessors;  // 0 on the CPU, where results must not depend on the number of threads
  double multiply_adds_per_second;  // a rough float64 rate, to cut long work into slices
  std::size_t total_memory;
};

struct MemoryUse {
  std::size_t used;      // by live buffers
  std::size_t reserved;  // by those and the pool
  std::size_t free;      // on the whole device
};

// Fixed working memory. Its contents last from a launch until the next one.
struct Scratch {
  static constexpr std::size_t bytes = std::size_t{1} << 20;  // of each area

  void* local;
  void* zeroed;  // a kernel leaves it as it found it
  void* shared;  // the host reads it in place, after synchronize()
};

class Device;
class Toolchain;

struct BufferDeleter {
  Device* device = nullptr;
  std::size_t bytes = 0;

  void operator()(std::byte* data) const noexcept;
};

// Device memory, aligned for any element type. Work that is already queued outlives it safely.
using Buffer = std::unique_ptr<std::byte, BufferDeleter>;

// Work on a device runs in the order of the calls, and may still be running when one returns.
class Device {
 public:
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  const DeviceInfo& info() const { return info_; }
  bool is_gpu() const { return info_.target == Target::cuda; }

  // Collects the host's garbage before it gives up, and then throws.
  Buffer allocate(std::size_t bytes);
  Buffer allocate_zeros(std::size_t bytes);
  virtual MemoryUse memory_use() = 0;
  virtual Scratch scratch() = 0;

  // Both are done with the host's memory when they return. An upload may check for an interrupt.
  virtual void upload(void* to, const void* from, std::size_t bytes) = 0;
  virtual void download(void* to, const void* from, std::size_t bytes) = 0;

  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void fill_zero(void* data, std::size_t bytes) = 0;

  // Ask anew for each call.
  virtual Algebra& algebra() = 0;

  // Compiles `source`, or takes it from the cache on disk. The same source gives the same Module
  // while anyone holds it. It may check for an interrupt.
  std::shared_ptr<const Module> load(const std::string& source);

  // `arguments` points to each of the kernel's arguments in turn.
  virtual void launch(Kernel kernel, LaunchShape shape, const void* const* arguments) = 0;
  virtual void synchronize() = 0;

  // Whether all queued work has finished, without waiting. Throws if that work failed.
  virtual bool is_idle() = 0;

  // As synchronize(), but the user can interrupt it. The queued work then goes on.
  void wait();

  // How many things of this cost, in multiply-adds, to do between two checks for an interrupt.
  double per_slice(double cost) const { return 0.05 * info_.multiply_adds_per_second / cost; }

 protected:
  explicit Device(DeviceInfo info) : info_(std::move(info)) {}

  std::size_t used() const { return used_; }

  // How much dead memory, garbage or pooled, is worth keeping to save time.
  std::size_t slack() const { return info_.total_memory / 8; }

 private:
  friend BufferDeleter;

  // Null if there is no room.
  virtual void* try_allocate(std::size_t bytes) = 0;
  virtual void deallocate(void* data) noexcept = 0;
  virtual void use_waiting_time() {}
  virtual std::unique_ptr<Toolchain> toolchain(const host::Folders& folders) = 0;

  void* try_allocate_within_limit(std::size_t bytes);
  void collect_all_garbage();
  [[noreturn]] void throw_out_of_memory(std::size_t bytes);

  DeviceInfo info_;
  std::size_t used_ = 0;
  std::size_t surviving_ = 0;  // the least of used_ since the last full collection
  std::map<std::string, std::weak_ptr<const Module>> modules_;  // by source
};

}  // namespace rcudaenv
