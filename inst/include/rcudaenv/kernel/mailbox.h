// The mailbox: faults and printed text, which kernels leave for the host's next wait.
#pragma once

#include <rcudaenv/core/place.h>

namespace rcudaenv {

// The ways in which CUDA C can fail, with a line number for a detail. Compiled R has later sites.
enum FixedSite { barrier_site = 1, assertion_site };

// A barrier's fault ranks last, since any thread that has failed is also missing at the next one.
constexpr unsigned last_phase = ~0U;

// Of several faults, the one with the least rank is kept, so that every run reports the same one.
struct Rank {
  u64 block;
  u64 within;  // by phase, which is how many barriers the thread has passed, and then by thread
};

struct Fault {
  int first_site;  // of the kernel that failed, which tells it from later ones
  int site;        // 0 for none
  Rank rank;
  Place place;
  double details[2];
};

// The mailbox's contents, in device memory. They start as zeros.
struct Mail {
  static constexpr unsigned log_capacity = 1000000;

  int lock;
  Fault fault;

  // The log is a series of records. Each has a format and its values, and ends with LogTag::end.
  // Each of those items is a LogTag, followed by either 8 bytes or a null-terminated string.
  u64 log_bytes;  // exceeds the capacity if records were dropped
  char log[log_capacity];
};

enum class LogTag : char { none, end, integer, real, text };

namespace mail {

#ifdef __CUDACC__
RCUDAENV_INLINE bool try_lock(int* lock) { return atomicCAS(lock, 0, 1) == 0; }
RCUDAENV_INLINE void fence() { __threadfence(); }
RCUDAENV_INLINE u64 advance(u64* count, u64 step) { return atomicAdd(count, step); }
#else
RCUDAENV_INLINE bool try_lock(int* lock) {  // NOLINT(readability-non-const-parameter)
  return __atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE) == 0;
}
RCUDAENV_INLINE void fence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
RCUDAENV_INLINE u64 advance(u64* count, u64 step) {
  return __atomic_fetch_add(count, step, __ATOMIC_RELAXED);
}
#endif

RCUDAENV_INLINE u64 linear(Dim3 at, Dim3 size) {
  return (u64{at.z} * size.y + at.y) * size.x + at.x;
}

RCUDAENV_INLINE Rank rank_of(const Place& place, unsigned phase) {
  return {linear(place.block, place.blocks),
          u64{phase} << 32 | linear(place.thread, place.threads)};
}

RCUDAENV_INLINE bool is_before(const Rank& x, const volatile Rank& y) {
  const u64 block = y.block;
  return x.block < block || (x.block == block && x.within < y.within);
}

RCUDAENV_INLINE void post(Mailbox box, const Fault& fault) {
  const volatile Fault& kept = box.mail->fault;
  const auto wins = [&]() RCUDAENV_LAMBDA {
    return kept.site == 0 ||
           (kept.first_site == fault.first_site && is_before(fault.rank, kept.rank));
  };
  // Of the many threads that may fail at once, most give up without ever holding the lock.
  while (wins()) {
    if (!try_lock(&box.mail->lock)) continue;
    fence();
    if (wins()) box.mail->fault = fault;
    box.notices->has_mail = 1;
    fence();
    *static_cast<volatile int*>(&box.mail->lock) = 0;
    return;
  }
}

RCUDAENV_INLINE void note_cut_short(Mailbox box) {
  box.notices->was_cut_short = 1;
  box.notices->has_mail = 1;
}

// One value of a record.
class Item {
 public:
  RCUDAENV_INLINE Item(double x) : tag_(LogTag::real), real_(x) {}
  RCUDAENV_INLINE Item(float x) : Item(static_cast<double>(x)) {}
  RCUDAENV_INLINE Item(char* x) : Item(static_cast<const char*>(x)) {}
  RCUDAENV_INLINE Item(const char* x) : tag_(LogTag::text), text_(x != nullptr ? x : "(null)") {}
  template <class T>
  RCUDAENV_INLINE Item(T* x) : Item(reinterpret_cast<u64>(x)) {}
  template <class T>
  RCUDAENV_INLINE Item(T x) : tag_(LogTag::integer), integer_(static_cast<i64>(x)) {}

  RCUDAENV_INLINE u64 size() const {
    u64 bytes = tag_ == LogTag::text ? 0 : 7;
    while (tag_ == LogTag::text && text_[bytes] != 0) ++bytes;
    return bytes + 2;
  }

  RCUDAENV_INLINE char* write(char* to) const {
    const char* from = tag_ == LogTag::text ? text_ : reinterpret_cast<const char*>(&integer_);
    const u64 bytes = size() - 1;
    *to++ = static_cast<char>(tag_);
    for (u64 i = 0; i < bytes; ++i) *to++ = from[i];
    return to;
  }

 private:
  LogTag tag_;
  union {
    i64 integer_;
    double real_;
    const char* text_;
  };
};

// The first item is the format, as for printf().
RCUDAENV_OUTLINE void write_record(Mailbox box, const Item* items, int count) {
  u64 bytes = 1;
  for (int i = 0; i < count; ++i) bytes += items[i].size();
  const u64 start = advance(&box.mail->log_bytes, bytes);
  if (start == 0) box.notices->has_mail = 1;
  if (start + bytes > Mail::log_capacity) return;
  char* to = box.mail->log + start;
  for (int i = 0; i < count; ++i) to = items[i].write(to);
  *to = static_cast<char>(LogTag::end);
}

template <class... Values>
RCUDAENV_INLINE void print(Mailbox box, const char* format, Values... values) {
  const Item items[] = {Item(format), Item(values)...};
  write_record(box, items, 1 + sizeof...(values));
}

}  // namespace mail
}  // namespace rcudaenv
