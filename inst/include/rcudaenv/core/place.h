// What a running thread knows of its launch: its indices, the device's mailbox and, on a CPU, the
// state that stands in for a GPU's barriers and shared memory.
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

// Flags in the host's memory, which both the host and running kernels read and write.
struct alignas(16) Notices {
  volatile int has_mail;
  volatile int cancelled;  // by Ctrl-C or a time limit
  volatile int was_cut_short;
  volatile int overflowed;  // an integer result became NA
};

// How a kernel that the host isn't waiting for reports to the user: see kernel/mailbox.h.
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

  // Suspends this thread at a barrier until the block's other threads have reached one. Returns how
  // many passed true for `votes`, or -1 if any of them ended, or stopped at another `site`.
  int (*meet)(CpuThread& self, int site, bool votes);
  void (*exit)(CpuThread& self);
};

using ThreadKernel = void (*)(const void* const* arguments, CpuThread& thread);

}  // namespace rcudaenv
