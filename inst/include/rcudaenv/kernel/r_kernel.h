// Support for the code that is generated from a user's R kernel: faults, barriers and atomics.
#pragma once

#define RCUDAENV_ONE_LANE
#include <rcudaenv/core/column.h>
#include <rcudaenv/kernel/thread.h>
#include <rcudaenv/math/arrays.h>
#include <rcudaenv/math/single.h>

namespace rcudaenv {

using Long = i64;  // generated code may have a variable `i64`

RCUDAENV_INLINE i64 clamp(i64 x, int last) { return x < 0 ? 0 : lesser<i64>(x, last); }

template <class Counter>
RCUDAENV_INLINE Counter end_of_run(Counter start, i64 end, i64 length) {
  return static_cast<Counter>(lesser(start + length, end));
}

#ifdef __CUDACC__
// Unlike __syncthreads_count(), this form is defined where a warp has diverged.
RCUDAENV_INLINE unsigned count_at_barrier(unsigned vote) {
  unsigned count = 0;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; barrier.red.popc.u32 %0, 0, p; }"
               : "=r"(count)
               : "r"(vote)
               : "memory");
  return count;
}
#endif

// Reports a thread's fault to the host. A thread that fails returns at once, and the destructor
// sends the report. That keeps function calls, and the registers that they take, out of its loops.
struct Reporter {
  Mailbox box;
  int first_site;
  int budget = 0;
  int failed_site = -1;
  unsigned phase = 0;  // see Rank
  double details[2] = {};

  RCUDAENV_INLINE ~Reporter() {
    if (failed_site < 0) return;
    report_fault(box, first_site, first_site + failed_site, phase, details[0], details[1]);
  }

  RCUDAENV_INLINE void fail(int site, double detail, double second_detail) {
    failed_site = site;
    details[0] = detail;
    details[1] = second_detail;
  }

  // Whether every thread of the block has reached this barrier. A GPU can't tell barriers apart,
  // so where threads could be at different ones, they vote on each of the `bits` of the `tag`.
  RCUDAENV_INLINE bool meets_all(int site, [[maybe_unused]] int tag = 0,
                                 [[maybe_unused]] int bits = 0) {
#ifdef __CUDACC__
    const unsigned all = blockDim.x * blockDim.y * blockDim.z;
    bool agree = count_at_barrier(1) == all;
    for (int bit = 0; bit < bits && agree; ++bit) {
      const unsigned vote = tag >> bit & 1;
      agree = count_at_barrier(vote) == vote * all;
    }
#else
    const bool agree = meet(site, false) >= 0;
#endif
    if (agree) return true;
    phase = last_phase;
    fail(site, 0, 0);
    return false;
  }

  // A barrier without that check, for when all threads must reach it or checks are off. On a GPU,
  // the other threads then continue without one that has failed.
  RCUDAENV_INLINE bool meets_others([[maybe_unused]] int site) {
#ifdef __CUDACC__
    __syncthreads();
    ++phase;
    return true;
#else
    return meets_all(site);
#endif
  }

  // Whether to take another step, of about `cost` operations.
  RCUDAENV_INLINE bool allows(int cost) {
    budget -= cost;
    if (!Cancellation::is_due(budget)) return true;
    budget = 0;
    if (!box.cancellation.is_requested()) return true;
    mail::note_cut_short(box);
    return false;
  }
};

template <class T>
RCUDAENV_INLINE T* dynamic_shared() {
#ifdef __CUDACC__
  extern __shared__ __align__(16) double dynamic_memory[];
  return reinterpret_cast<T*>(dynamic_memory);
#else
  return static_cast<T*>(current_thread->shared);
#endif
}

template <class T>
RCUDAENV_INLINE T atomic_add(T* at, T x) {
#ifdef __CUDACC__
  return atomicAdd(at, x);
#else
  if constexpr (T(0.5) == 0) {
    return __atomic_fetch_add(at, x, __ATOMIC_ACQ_REL);
  } else {
    return update_atomically(at, [=](T old) { return old + x; });
  }
#endif
}

// As in R, a missing value wins.
template <bool IsMax, class T>
RCUDAENV_INLINE T atomic_extreme(T* at, T x) {
  return update_atomically(at, [=](T old) {
    const bool is_missing = is_nan(to_double(x)) && !is_na(to_double(old));
    return is_missing || (IsMax ? to_double(old) < x : x < to_double(old)) ? x : old;
  });
}

}  // namespace rcudaenv

// The first starts the definition of the kernel `r_kernel`, and the second follows it.
#ifdef __CUDACC__
#define RCUDAENV_THREAD_FUNCTION RCUDAENV_KERNEL void r_kernel
#define RCUDAENV_THREAD_ENTRY
#else
#define RCUDAENV_THREAD_FUNCTION static void thread_function
#define RCUDAENV_THREAD_ENTRY                                                      \
  RCUDAENV_KERNEL void r_kernel(const void* const* arguments, CpuThread& thread) { \
    run_thread<thread_function>(arguments, thread);                                \
  }
#endif
