#include "runtime/platform/interrupts.h"

#include <chrono>
#include <cstdlib>
#include <exception>
#include <future>
#include <memory>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "runtime/platform/system.h"
#include "support/error.h"
#include "support/noncopyable.h"

namespace rcudaenv::interrupts {
namespace {

// There is one at a time, since the host can't call us meanwhile.
struct Supervision : NonCopyable {
  static inline Supervision* current = nullptr;

  Supervision() { current = this; }
  ~Supervision() { current = nullptr; }

  std::thread::id main_thread = std::this_thread::get_id();
  Pacer pacer{Pacer::slice};
  std::atomic<bool> is_stopping{false};
  std::exception_ptr reason;  // what the host threw
};

bool runs_to_its_end(const std::function<void()>& work) {
  Supervision supervision;  // NOLINT(misc-const-correctness): it changes through `current`
  work();
  if (supervision.reason) std::rethrow_exception(supervision.reason);
  return !supervision.is_stopping;
}

struct AbandonedJob {
  long process;  // a forked child lacks the thread
  std::future<void> done;
};

std::vector<AbandonedJob>& abandoned_jobs() {
  static auto& jobs = *new std::vector<AbandonedJob>;
  return jobs;
}

// exit() would destroy the library's statics under a running job. It goes in reverse order, so a
// handler that is registered this late runs before that.
void abandon(std::future<void> done) {
  abandoned_jobs().push_back({platform::process_id(), std::move(done)});
  std::atexit([] {
    for (const AbandonedJob& job : abandoned_jobs()) {
      if (job.process == platform::process_id()) job.done.wait();
    }
  });
}

}  // namespace

void run_in_background(std::function<void(std::atomic<bool>&)> job) {
  const auto cancelled = std::make_shared<std::atomic<bool>>(false);
  std::packaged_task<void()> task([job = std::move(job), cancelled] {
    platform::block_signals();
    platform::use_c_locale();  // a compiler must read 0.5 as a half
    job(*cancelled);
  });
  std::future<void> done = task.get_future();
  try {
    std::thread(std::move(task)).detach();
  } catch (const std::system_error& error) {
    throw Error(ErrorKind::device, std::string("Can't start a thread: ") + error.what() + ".",
                "The system may be short of memory or processes.");
  }

  try {
    while (done.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
      host::check_interrupt();
    }
  } catch (...) {
    *cancelled = true;
    abandon(std::move(done));
    throw;
  }
  done.get();
}

Pacer::Pacer(double first_after) : next_(platform::coarse_seconds() + first_after) {}

bool Pacer::is_due() {
  const double now = platform::coarse_seconds();
  if (now < next_) return false;
  next_ = now + period;
  return true;
}

void supervise(const std::function<void()>& work) {
  if (runs_to_its_end(work)) return;
  host::check_interrupt();
  throw Error(ErrorKind::device, "The work was interrupted, and can't be resumed.");
}

// Ctrl-C is passed on only once the work has ended, so that its handlers can use the device.
bool should_stop() noexcept {
  Supervision& work = *Supervision::current;
  if (*host::interrupt_flag() != 0) work.is_stopping = true;
  if (std::this_thread::get_id() == work.main_thread) attend();
  return work.is_stopping;
}

bool is_stopping() { return Supervision::current->is_stopping; }

void attend() noexcept {
  Supervision* work = Supervision::current;
  if (work == nullptr || work->is_stopping || *host::interrupt_flag() != 0) return;
  if (!work->pacer.is_due()) return;
  try {
    host::check_interrupt_in_flight();
  } catch (...) {
    work->reason = std::current_exception();
    work->is_stopping = true;
  }
}

}  // namespace rcudaenv::interrupts
