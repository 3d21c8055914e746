// The checked longjmp() takes a jump to another stack for a mistake.
#undef _FORTIFY_SOURCE
#ifdef __APPLE__
#define _XOPEN_SOURCE 700
#define _DARWIN_C_SOURCE
#endif

#include "runtime/platform/fiber.h"

#include <new>

#ifdef _WIN32
#include <windows.h>
#else
#include <sys/mman.h>
#include <ucontext.h>

#include <csetjmp>
#endif

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define RCUDAENV_SANITIZED
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(RCUDAENV_SANITIZED)
#include <sanitizer/common_interface_defs.h>
#define RCUDAENV_TELL_SANITIZER(event, ...) __sanitizer_##event##_switch_fiber(__VA_ARGS__)
#else
#define RCUDAENV_TELL_SANITIZER(event, ...)
#endif

namespace rcudaenv::platform {

#ifdef _WIN32

struct Fiber::Context {
  void (*body)(void*);
  void* argument;
  void* inside = nullptr;
  void* outside = nullptr;
  bool is_spent = false;

  static void WINAPI start(void* self) {
    static_cast<Context*>(self)->body(static_cast<Context*>(self)->argument);
  }

  void create() {
    inside = CreateFiberEx(0, stack_bytes, FIBER_FLAG_FLOAT_SWITCH, start, this);
    if (inside == nullptr) throw std::bad_alloc();
  }
};

Fiber::Fiber(void (*body)(void*), void* argument) : context_(new Context{body, argument}) {
  context_->create();
}

Fiber::~Fiber() { DeleteFiber(context_->inside); }

void Fiber::resume() {
  if (context_->is_spent) {
    DeleteFiber(context_->inside);
    context_->create();
    context_->is_spent = false;
  }
  context_->outside = IsThreadAFiber() ? GetCurrentFiber() : ConvertThreadToFiber(nullptr);
  SwitchToFiber(context_->inside);
}

void Fiber::suspend() { SwitchToFiber(context_->outside); }

void Fiber::restart() {
  context_->is_spent = true;
  while (true) suspend();
}

#else

// swapcontext() makes a system call at every switch, so a context only starts the fiber.
struct Fiber::Context {
  void (*body)(void*);
  void* argument;
  void* stack = nullptr;
  bool has_started = false;
  std::jmp_buf inside{};
  std::jmp_buf outside{};

  // AddressSanitizer must know which stack is in use, and keeps frames of its own for each.
  const void* outer_stack = nullptr;
  std::size_t outer_bytes = 0;
  void* inner_frames = nullptr;
  void* outer_frames = nullptr;

  static void enter() {
    RCUDAENV_TELL_SANITIZER(finish, nullptr, &starting->outer_stack, &starting->outer_bytes);
    starting->body(starting->argument);
  }

  static inline thread_local Context* starting = nullptr;

  // Its frame is never unwound, so a sanitizer's marks there would stay.
  [[noreturn, gnu::no_sanitize_address]] void start() {
    // Stacks that began at one offset in a page would all fight for the same lines of cache.
    static thread_local std::size_t turn = 0;
    ucontext_t first{};
    getcontext(&first);
    first.uc_stack.ss_sp = stack;
    first.uc_stack.ss_size = stack_bytes - turn++ % 16 * 256;
    makecontext(&first, enter, 0);
    has_started = true;
    starting = this;
    setcontext(&first);  // returns only if it fails
    throw std::bad_alloc();
  }
};

Fiber::Fiber(void (*body)(void*), void* argument) : context_(new Context{body, argument}) {
  void* stack = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (stack == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_NOHUGEPAGE
  madvise(stack, stack_bytes, MADV_NOHUGEPAGE);  // most of it is never touched
#endif
  context_->stack = stack;
}

Fiber::~Fiber() { munmap(context_->stack, stack_bytes); }

void Fiber::resume() {
  if (_setjmp(context_->outside) != 0) {
    RCUDAENV_TELL_SANITIZER(finish, context_->outer_frames, nullptr, nullptr);
    return;
  }
  RCUDAENV_TELL_SANITIZER(start, &context_->outer_frames, context_->stack, stack_bytes);
  if (context_->has_started) _longjmp(context_->inside, 1);
  context_->start();
}

void Fiber::suspend() {
  [[maybe_unused]] Context& own = *context_;
  RCUDAENV_TELL_SANITIZER(start, &own.inner_frames, own.outer_stack, own.outer_bytes);
  if (_setjmp(context_->inside) == 0) _longjmp(context_->outside, 1);
  RCUDAENV_TELL_SANITIZER(finish, own.inner_frames, &own.outer_stack, &own.outer_bytes);
}

void Fiber::restart() {
  context_->has_started = false;
  RCUDAENV_TELL_SANITIZER(start, nullptr, context_->outer_stack, context_->outer_bytes);
  _longjmp(context_->outside, 1);
}

#endif

}  // namespace rcudaenv::platform
