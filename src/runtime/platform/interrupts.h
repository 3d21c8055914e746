// Keeps the host responsive while work is under way: to Ctrl-C, its time limits and its events.
#pragma once

#include <algorithm>
#include <atomic>
#include <functional>

#include "support/host.h"

namespace rcudaenv::interrupts {

// Calls f(first, count) for consecutive slices of [0, length), and checks for an interrupt between.
template <class Size, class F>
void for_each_slice(Size length, Size slice, const F& f) {
  for (Size first = 0; first < length; first += slice) {
    if (first > 0) host::check_interrupt();
    f(first, std::min(slice, length - first));
  }
}

// For a long call into a library. Runs `job` on another thread, waits, and throws what it threw. An
// interrupt sets `cancelled` and leaves the job to end by itself, so it must own all that it uses.
void run_in_background(std::function<void(std::atomic<bool>& cancelled)> job);

// Tells a tight loop when to check for an interrupt.
class Pacer {
 public:
  static constexpr double period = 0.01;  // seconds

  // The delay before the first check during work in flight, in which handlers can't call us. A
  // normal slice of work ends sooner, so its interrupt is handled afterwards, when they can.
  static constexpr double slice = 0.2;

  explicit Pacer(double first_after = period);
  bool is_due();

 private:
  double next_;
};

// Runs work that no exception may pass through, and that instead polls should_stop() to end early.
// If the work was told to stop, this throws once it has ended.
void supervise(const std::function<void()>& work);

// Any thread of that work may ask. On the main thread it also calls attend().
bool should_stop() noexcept;

// Whether the work has been told to stop.
bool is_stopping();

// For the main thread, on its own stack: gives the host a turn if one is due in supervised work.
void attend() noexcept;

}  // namespace rcudaenv::interrupts
