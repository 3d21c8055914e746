#include "runtime/platform/interrupts.h"

#include <atomic>
#include <exception>
#include <thread>

#include "runtime/platform/system.h"
#include "support/error.h"
#include "support/host.h"

namespace rcudaenv::interrupts {
namespace {

// There is one at a time, since the host can't call us meanwhile.
struct Supervision {
  static inline Supervision* current = nullptr;

  Supervision() { current = this; }
  Supervision(const Supervision&) = delete;
  Supervision& operator=(const Supervision&) = delete;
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

}  // namespace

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
