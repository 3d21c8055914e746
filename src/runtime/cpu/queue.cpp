#include "runtime/cpu/queue.h"

#include <chrono>
#include <cstring>

#include "runtime/cpu/algebra.h"
#include "runtime/cpu/thread_blocks.h"
#include "runtime/device/graph.h"
#include "runtime/platform/interrupts.h"
#include "runtime/platform/parallel.h"

namespace rcudaenv::cpu {
namespace {

// One thread fills a slice of fresh memory in about 0.2 s.
constexpr std::size_t slice_bytes = std::size_t{256} << 20;

class CpuMarker final : public Marker {
 public:
  bool is_reached() const override { return true; }

  double seconds_since(const Marker& earlier) const override {
    return std::chrono::duration<double>(time_ - static_cast<const CpuMarker&>(earlier).time_)
        .count();
  }

 private:
  std::chrono::steady_clock::time_point time_ = std::chrono::steady_clock::now();
};

class CpuQueue final : public Queue {
 public:
  explicit CpuQueue(Device& device) : device_(&device) {}

  void upload(void* to, const void* from, std::size_t bytes) override { copy(to, from, bytes); }
  void download(void* to, const void* from, std::size_t bytes) override { copy(to, from, bytes); }

  void copy(void* to, const void* from, std::size_t bytes) override {
    interrupts::for_each_slice(bytes, slice_bytes, [=](std::size_t first, std::size_t size) {
      parallel_copy(static_cast<std::byte*>(to) + first,
                    static_cast<const std::byte*>(from) + first, size);
    });
  }

  void fill_zero(void* data, std::size_t bytes) override {
    interrupts::for_each_slice(bytes, slice_bytes, [=](std::size_t first, std::size_t size) {
      std::byte* slice = static_cast<std::byte*>(data) + first;
      parallel_for(static_cast<i64>(size), i64{1} << 20, [=](i64 begin, i64 end) {
        std::memset(slice + begin, 0, static_cast<std::size_t>(end - begin));
      });
    });
  }

  void launch(Kernel kernel, const Grid& grid, const void* const* arguments) override {
    const auto work = [&] {
      run(kernel, grid, arguments);
      if (interrupts::is_stopping()) device_->cancel();
    };
    interrupts::supervise(std::cref(work));
  }

  Algebra& algebra() override { return cpu::algebra(); }

  std::unique_ptr<Marker> mark(bool /*is_timed*/) override { return std::make_unique<CpuMarker>(); }
  void wait_for(const Marker& /*marker*/) override {}
  void synchronize() override {}
  bool is_idle() override { return true; }

 private:
  void run(Kernel kernel, const Grid& grid, const void* const* arguments) const {
    void* entry = const_cast<void*>(kernel.entry);
    if (kernel.runs_one_thread) {
      return run_threads(reinterpret_cast<ThreadKernel>(entry), grid, arguments,
                         device_->mailbox());
    }
    const auto run_block = reinterpret_cast<CpuKernel>(entry);
    parallel_for(grid.blocks.x, 1, [=](i64 begin, i64 end) {
      for (i64 block = begin; block < end; ++block) run_block(arguments, block);
    });
  }

  Device* device_;
};

// The order in which the nodes were added is one that their edges allow.
class CpuReplay final : public Replay {
 public:
  CpuReplay(Device& device, const std::vector<GraphNode>& nodes) : device_(&device) {
    for (const GraphNode& node : nodes) all_.append(node);
  }

  void launch(Queue& queue) override {
    interrupts::Pacer pacer;
    for (const Action& action : all_.actions) {
      if (pacer.is_due()) host::check_interrupt();
      action(queue);
      device_->deliver_early_mail();
    }
  }

 private:
  Device* device_;
  GraphNode all_{""};
};

}  // namespace

std::unique_ptr<Queue> make_queue(Device& device) { return std::make_unique<CpuQueue>(device); }

std::unique_ptr<Replay> make_replay(Device& device, const std::vector<GraphNode>& nodes) {
  return std::make_unique<CpuReplay>(device, nodes);
}

}  // namespace rcudaenv::cpu
