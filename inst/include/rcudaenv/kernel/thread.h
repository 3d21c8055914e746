// Indices, barriers, atomics and faults for kernels written for one thread, in R or CUDA C.
#pragma once

#include <rcudaenv/core/bits.h>
#include <rcudaenv/kernel/mailbox.h>

#ifdef __CUDACC__
#define RCUDAENV_BLOCK_SHARED __shared__
#else
// A host thread runs one block at a time.
#define RCUDAENV_BLOCK_SHARED static thread_local
#endif

namespace rcudaenv {

#ifdef __CUDACC__

RCUDAENV_INLINE Place here() {
  return {{threadIdx.x, threadIdx.y, threadIdx.z},
          {blockIdx.x, blockIdx.y, blockIdx.z},
          {blockDim.x, blockDim.y, blockDim.z},
          {gridDim.x, gridDim.y, gridDim.z}};
}

RCUDAENV_INLINE unsigned dynamic_shared_bytes() {
  unsigned bytes = 0;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  return bytes;
}

template <class Word, class T, class F>
RCUDAENV_INLINE T update_word(T* at, const F& f) {
  Word seen = *reinterpret_cast<volatile Word*>(at);
  while (true) {
    const Word wanted = bit_cast<Word>(f(bit_cast<T>(seen)));
    const Word found = wanted == seen ? seen : atomicCAS(reinterpret_cast<Word*>(at), seen, wanted);
    if (found == seen) return bit_cast<T>(seen);
    seen = found;
  }
}

// Replaces *at with f(*at), and returns what was there.
template <class T, class F>
RCUDAENV_INLINE T update_atomically(T* at, const F& f) {
  if constexpr (sizeof(T) == sizeof(u64)) {
    return update_word<u64>(at, f);
  } else {
    return update_word<unsigned>(at, f);
  }
}

#else

static thread_local CpuThread* current_thread;

RCUDAENV_INLINE const Place& here() { return current_thread->place; }
RCUDAENV_INLINE unsigned dynamic_shared_bytes() { return current_thread->shared_bytes; }

// See CpuThread::meet.
RCUDAENV_INLINE int meet(int site, bool votes) {
  CpuThread* self = current_thread;
  const int verdict = self->meet(*self, site, votes);
  current_thread = self;
  return verdict;
}

// Replaces *at with f(*at), and returns what was there.
template <class T, class F>
RCUDAENV_INLINE T update_atomically(T* at, const F& f) {
  T seen;
  __atomic_load(at, &seen, __ATOMIC_RELAXED);
  T wanted = f(seen);
  while (!__atomic_compare_exchange(at, &seen, &wanted, true, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
    wanted = f(seen);
  }
  return seen;
}

template <class... Given>
struct Unpacker {
  template <auto Kernel>
  static RCUDAENV_INLINE void call(const void* const* /*rest*/, const Given&... given) {
    Kernel(given...);
  }

  template <auto Kernel, class Next, class... Later>
  static RCUDAENV_INLINE void call(const void* const* rest, const Given&... given) {
    Unpacker<Given..., Next>::template call<Kernel, Later...>(rest + 1, given...,
                                                              *static_cast<const Next*>(*rest));
  }
};

template <auto Kernel, class... Parameters>
RCUDAENV_INLINE void call_unpacked(void (* /*kernel*/)(Parameters...),
                                   const void* const* arguments) {
  Unpacker<>::call<Kernel, Parameters...>(arguments);
}

// Wraps a function with ordinary parameters as a ThreadKernel.
template <auto Kernel>
static void run_thread(const void* const* arguments, CpuThread& thread) {
  current_thread = &thread;
  call_unpacked<Kernel>(Kernel, arguments);
}

#endif

RCUDAENV_INLINE void report_fault(Mailbox box, int first_site, int site, unsigned phase,
                                  double detail, double second_detail) {
  const Place place = here();
  mail::post(box, {first_site, site, mail::rank_of(place, phase), place, {detail, second_detail}});
}

}  // namespace rcudaenv
