// Keeps the host responsive while work is under way: to Ctrl-C, its time limits and its events.
#pragma once

#include <functional>

namespace rcudaenv::interrupts {

// Tells a tight loop when to check for an interrupt.
class Pacer {
 public:
  static constexpr double period = 0.01;  // seconds

  // A wait in which the host can't call us should be left alone if it is only for a slice of work.
  static constexpr double slice = 0.2;

  explicit Pacer(double first_after = period);
  bool is_due();

 private:
  double next_;
};

// Runs work that can't be unwound from outside, but asks should_stop() and then ends early. If it
// was told to, this throws once it has ended.
void supervise(const std::function<void()>& work);

// Any thread of that work may ask. On the main thread it also calls attend().
bool should_stop() noexcept;

// Whether the work has been told to stop.
bool is_stopping();

// For the main thread, on its own stack: gives the host a turn if one is due in supervised work.
void attend() noexcept;

}  // namespace rcudaenv::interrupts
