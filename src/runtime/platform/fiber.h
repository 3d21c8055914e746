// A function with a stack of its own, which one host thread can leave and come back to.
#pragma once

#include <cstddef>
#include <memory>

#include "support/noncopyable.h"

namespace rcudaenv::platform {

class Fiber : NonCopyable {
 public:
  static constexpr std::size_t stack_bytes = std::size_t{256} << 10;

  // `body` never returns. Throws std::bad_alloc if there is no room for the stack.
  Fiber(void (*body)(void*), void* argument);
  ~Fiber();

  // Runs it until it calls suspend() or restart().
  void resume();
  void suspend();

  // From within: drops its stack, so that the next resume() starts `body` anew.
  [[noreturn]] void restart();

 private:
  struct Context;

  std::unique_ptr<Context> context_;
};

}  // namespace rcudaenv::platform
