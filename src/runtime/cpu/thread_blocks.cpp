// One fiber runs a block's threads in turn, until one comes to a barrier. That one keeps the fiber,
// and a new one takes over. So a kernel without barriers needs only one.
#include "runtime/cpu/thread_blocks.h"

#include <rcudaenv/kernel/mailbox.h>

#include <array>
#include <deque>
#include <memory>
#include <new>
#include <utility>
#include <vector>

#include "runtime/platform/fiber.h"
#include "runtime/platform/interrupts.h"
#include "runtime/platform/parallel.h"

namespace rcudaenv::cpu {
namespace {

Dim3 position_in(Dim3 size, i64 linear) {
  return {static_cast<unsigned>(linear % size.x), static_cast<unsigned>(linear / size.x % size.y),
          static_cast<unsigned>(linear / size.x / size.y)};
}

// Each host thread has its own.
class BlockRunner {
 public:
  void run(ThreadKernel kernel, const Grid& grid, const void* const* arguments, Mailbox mailbox,
           i64 block) {
    kernel_ = kernel;
    arguments_ = arguments;
    next_ = {{{0, 0, 0}, position_in(grid.blocks, block), grid.threads, grid.blocks},
             mailbox,
             shared_.data(),
             grid.shared_bytes,
             meet,
             leave};
    waiting_.clear();
    while (has_next()) {
      if (waiting_.size() == fibers_.size()) fibers_.emplace_back(*this);
      resume(fibers_[waiting_.size()]);
    }
    while (!waiting_.empty()) open_barrier(static_cast<std::size_t>(volume(grid.threads)));
  }

  // After an exception, when some may be in the middle of a kernel.
  void drop_fibers() { fibers_.clear(); }

  // R's code can't run on a fiber's stack, so a fiber suspends itself and resume() does the asking.
  bool should_stop() {
    if (running_ == nullptr) return interrupts::should_stop();
    is_asked_ = true;
    running_->fiber.suspend();
    return interrupts::is_stopping();
  }

 private:
  // A fiber, and the kernel's thread that it is running.
  struct FiberThread : CpuThread {
    explicit FiberThread(BlockRunner& owner) : CpuThread{}, runner(&owner), fiber(serve, this) {}

    BlockRunner* runner;
    platform::Fiber fiber;
    int site = 0;
    bool votes = false;
  };

  void resume(FiberThread& thread) {
    running_ = &thread;
    for (thread.fiber.resume(); std::exchange(is_asked_, false); thread.fiber.resume()) {
      interrupts::should_stop();
    }
    running_ = nullptr;
  }

  bool has_next() const { return next_.place.thread.z < next_.place.threads.z; }

  Dim3 take_next() {
    Dim3& at = next_.place.thread;
    const Dim3 taken = at;
    if (++at.x < next_.place.threads.x) return taken;
    at.x = 0;
    if (++at.y < next_.place.threads.y) return taken;
    at = {0, 0, at.z + 1};
    return taken;
  }

  [[noreturn]] static void serve(void* argument) {
    FiberThread& thread = *static_cast<FiberThread*>(argument);
    BlockRunner& runner = *thread.runner;
    while (true) {
      static_cast<CpuThread&>(thread) = runner.next_;
      while (runner.has_next()) {
        thread.place.thread = runner.take_next();
        runner.kernel_(runner.arguments_, thread);
      }
      thread.fiber.suspend();
    }
  }

  static int meet(CpuThread& self, int site, bool votes) {
    auto& thread = static_cast<FiberThread&>(self);
    thread.site = site;
    thread.votes = votes;
    thread.runner->waiting_.push_back(&thread);
    thread.fiber.suspend();
    return thread.runner->verdict_;
  }

  static void leave(CpuThread& thread) { static_cast<FiberThread&>(thread).fiber.restart(); }

  void open_barrier(std::size_t threads) {
    bool agree = waiting_.size() == threads;
    int votes = 0;
    for (const FiberThread* thread : waiting_) {
      agree = agree && thread->site == waiting_[0]->site;
      votes += thread->votes ? 1 : 0;
    }
    verdict_ = agree ? votes : -1;
    std::swap(waiting_, resumed_);
    waiting_.clear();
    for (FiberThread* thread : resumed_) resume(*thread);
  }

  // With room for a whole block, so that nothing on a fiber allocates.
  static std::vector<FiberThread*> roomy_list() {
    std::vector<FiberThread*> list;
    list.reserve(1024);
    return list;
  }

  alignas(64) std::array<std::byte, max_shared_bytes> shared_{};
  ThreadKernel kernel_ = nullptr;
  const void* const* arguments_ = nullptr;
  CpuThread next_{};
  std::deque<FiberThread> fibers_;
  std::vector<FiberThread*> waiting_ = roomy_list();
  std::vector<FiberThread*> resumed_ = roomy_list();
  int verdict_ = 0;
  FiberThread* running_ = nullptr;
  bool is_asked_ = false;
};

thread_local std::unique_ptr<BlockRunner> own_runner;

// Only blocks after a fault's own can be skipped, so that the first fault is always found.
bool follows_fault(Mailbox mailbox, i64 block) {
  const volatile Fault& fault = mailbox.mail->fault;
  return fault.site != 0 && fault.rank.block < static_cast<u64>(block);
}

}  // namespace

bool should_stop() { return own_runner ? own_runner->should_stop() : interrupts::should_stop(); }

void run_threads(ThreadKernel kernel, const Grid& grid, const void* const* arguments,
                 Mailbox mailbox) {
  parallel_for(volume(grid.blocks), 1, [&](i64 begin, i64 end) {
    try {
      if (!own_runner) own_runner = std::make_unique<BlockRunner>();
      for (i64 block = begin; block < end && !follows_fault(mailbox, block); ++block) {
        if (interrupts::should_stop()) return mail::note_cut_short(mailbox);
        own_runner->run(kernel, grid, arguments, mailbox, block);
      }
    } catch (const std::bad_alloc&) {
      if (own_runner) own_runner->drop_fibers();
      throw;
    }
  });
}

}  // namespace rcudaenv::cpu
