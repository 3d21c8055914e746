// Where a thread is in its launch, and what the CPU back end gives a kernel that runs thread by
// thread.
#pragma once

#include <rcudaenv/core/cancellation.h>

namespace rcudaenv {

struct Dim3 {
  unsigned x, y, z;
};

// The indices count from 0.
struct Place {
  Dim3 thread, block, threads, blocks;
};

struct Mail;

// What the host reads and writes in place, while kernels run.
struct alignas(16) Notices {
  volatile int has_mail;
  volatile int cancelled;  // by Ctrl-C or a time limit
  volatile int was_cut_short;
  volatile int overflowed;  // an integer result became NA
};

// How kernels that nobody waits for reach the user: see mailbox.h.
struct Mailbox {
  Mail* mail;
  Notices* notices;
  Cancellation cancellation;
};

struct CpuThread {
  Place place;
  Mailbox mailbox;
  void* shared;  // the launch's dynamic shared memory, at one address for each host thread
  unsigned shared_bytes;

  // Runs the block's other threads up to a barrier. Returns how many voted, or -1 unless all have
  // come to this `site`.
  int (*meet)(CpuThread& self, int site, bool votes);
  void (*exit)(CpuThread& self);
};

using ThreadKernel = void (*)(const void* const* arguments, CpuThread& thread);

}  // namespace rcudaenv
