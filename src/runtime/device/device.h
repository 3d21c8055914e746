// Where data live and kernels run: a GPU, or the CPU's threads.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "runtime/device/capture.h"
#include "runtime/jit/module.h"
#include "runtime/jit/target.h"
#include "support/containers.h"
#include "support/error.h"
#include "support/host.h"

namespace rcudaenv {

struct DeviceInfo {
  std::string id;  // "cpu" or "cuda:N"
  Target target;
  int multiprocessors;  // 0 on the CPU, where results must not depend on the number of threads
  double multiply_adds_per_second;  // a rough float64 rate, to cut long work into slices
  std::size_t total_memory;
  std::size_t shared_memory;  // the most that a block can ask for
  int threads_per_multiprocessor;
  bool can_cooperate = false;  // it takes a Grid that `is_cooperative`
  bool has_watchdog = false;   // the driver ends a launch after a few seconds, to serve a display
};

struct MemoryUse {
  std::size_t used;      // by live buffers, not counting pinned ones
  std::size_t reserved;  // by those and the pool
  std::size_t free;      // on the whole device
};

// A device's fixed working memory. It is only for work that the host waits for at once, so two
// streams never use it together.
struct Scratch {
  static constexpr std::size_t bytes = std::size_t{1} << 20;  // of each of the first two areas

  void* local;
  void* zeroed;  // a kernel must leave it as zeros
  void* mapped;  // the host reads it in place, after synchronize()
  std::size_t mapped_bytes;
};

class Replay;
class Toolchain;

// Work goes to the current stream, in the order of the calls, and may still be running when one
// returns. In a capture it is recorded instead, and whatever would wait for it throws.
class Device : NonCopyable {
 public:
  virtual ~Device() = default;

  const DeviceInfo& info() const { return info_; }
  bool is_gpu() const { return info_.target == Target::cuda; }

  // How many things of this cost, in multiply-adds, to do between two checks for an interrupt.
  double per_slice(double cost) const { return 0.05 * info_.multiply_adds_per_second / cost; }

  // Memory: allocation.cpp

  // Collects the host's garbage before it gives up, and then throws.
  Buffer allocate(std::size_t bytes, Memory memory = Memory::device);
  Buffer allocate_zeros(std::size_t bytes);
  virtual MemoryUse memory_use() = 0;

  // The buffer is filled at once, even in a capture.
  Buffer allocate_copy(const void* from, std::size_t bytes);
  template <class T>
  Buffer allocate_copy(const std::vector<T>& x) {
    return allocate_copy(x.data(), x.size() * sizeof(T));
  }

  // The bytes that are left, after collecting garbage if they were fewer than `wanted`. On a CPU,
  // only the user's limit counts.
  std::size_t room(std::size_t wanted);

  // First waits for any work on the Scratch that an interrupt has left running.
  Scratch scratch();

  // Code and work: device.cpp

  // Compiles `source`, or takes it from the cache on disk. The same source gives the same Module
  // while anyone holds it. It may check for an interrupt.
  std::shared_ptr<const Module> load(const std::string& source);
  virtual std::unique_ptr<Toolchain> toolchain(const host::Folders& folders) = 0;

  // Both are done with the host's memory when they return. An upload may check for an interrupt.
  void upload(void* to, const void* from, std::size_t bytes);
  void download(void* to, const void* from, std::size_t bytes);

  void copy(void* to, const void* from, std::size_t bytes);
  void fill_zero(void* data, std::size_t bytes);
  void launch(Kernel kernel, const Grid& grid, KernelArguments arguments);
  void multiply(Factor a, Factor b, Matrix product);
  Algebra& algebra();  // don't keep the result, which is bound to the current stream

  Streams& streams() { return streams_; }
  Queue& queue();
  StreamId open_stream();
  StreamId switch_to(StreamId stream);  // returns the one that was current
  StreamId stream_outside_capture() const { return outside_capture_; }
  void use(const std::shared_ptr<Allocation>& allocation, Access access);

  // The capture that records the current stream's work, or null if that work is to run. Throws if
  // it may neither run nor be recorded.
  Capture* capture();
  void refuse_capture();
  static Error cannot_wait();
  virtual std::unique_ptr<Replay> instantiate(const std::vector<GraphNode>& nodes) = 0;

  // Waiting: waiting.cpp. After a wait, each prints what kernels printed and throws for a fault.
  // The user can interrupt them. Queued work then continues, except loops that can be cancelled.

  void synchronize();  // for work on the Scratch, so R's handlers can't call us meanwhile
  void wait();
  void wait_for_all_streams();
  void wait_until(const std::function<bool()>& is_done);

  virtual Mailbox mailbox() = 0;
  // Call this before launching a kernel that may write to the mailbox.
  void expect_mail() { expects_mail_ = true; }
  void deliver_early_mail();  // on a CPU, where work is done as soon as it is queued

  // Ends the running loops that check the mailbox's Cancellation. New work waits for them.
  void cancel();

  // Runs the host's `check`, and calls cancel() if that throws.
  void check_interrupt(void (*check)() = host::check_interrupt);

 protected:
  explicit Device(DeviceInfo info) : info_(std::move(info)) {}

  std::size_t used() const { return used_; }

  // How much dead memory, garbage or pooled, is worth keeping to save time.
  std::size_t slack() const { return info_.total_memory / 8; }

  bool is_all_idle();

 private:
  friend Allocation;

  virtual Scratch scratch_areas() = 0;

  // Null if there is no room.
  virtual void* try_allocate(std::size_t bytes, Memory memory) = 0;
  virtual void deallocate(const Allocation& allocation) noexcept = 0;
  virtual std::unique_ptr<Queue> make_queue() = 0;
  virtual void finish_all_work() noexcept {}  // including other libraries' work
  virtual void follow_default_stream() {}     // makes the current stream wait for CUDA's own
  virtual void use_waiting_time() {}
  virtual void tidy_up() {}  // after a wait

  std::shared_ptr<Allocation> make_allocation(std::size_t bytes, Memory memory);
  void* try_allocate_within_limit(std::size_t bytes, Memory memory);
  void collect_all_garbage();
  [[noreturn]] void throw_out_of_memory(std::size_t bytes);
  template <class Work>
  void run_or_record(const char* label, const Work& work);
  void poll(const std::function<bool()>& is_done);
  void deliver_mail();

  DeviceInfo info_;
  Streams streams_;
  StreamId outside_capture_ = default_stream;
  std::size_t used_ = 0;
  std::size_t held_ = 0;       // used_, plus pinned memory
  std::size_t surviving_ = 0;  // the least of held_ since the last full collection
  std::map<std::string, std::weak_ptr<const Module>> modules_;  // by source
  bool expects_mail_ = false;
  bool is_cancelling_ = false;
  bool is_scratch_busy_ = false;
};

// Throws unless the computer has this much memory left, after collecting garbage if need be. Linux
// promises memory that it lacks, and kills the process that then touches it.
void check_host_memory(double bytes);

// Makes a stream current while it lives.
class OnStream : NonCopyable {
 public:
  OnStream(Device& device, StreamId stream) : device_(&device), before_(device.switch_to(stream)) {}
  ~OnStream() { device_->switch_to(before_); }

 private:
  Device* device_;
  StreamId before_;
};

}  // namespace rcudaenv
