// The interface that a back end implements for one stream. Device decides what work goes to which.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "runtime/jit/kernel.h"
#include "runtime/streams/algebra.h"

namespace rcudaenv {

// A point in a queue's work.
class Marker : NonCopyable {
 public:
  virtual ~Marker() = default;

  virtual bool is_reached() const = 0;

  // Both must be timed, and reached.
  virtual double seconds_since(const Marker& earlier) const = 0;
};

// Its work runs in the order of the calls, and may still be running when one returns.
class Queue : NonCopyable {
 public:
  virtual ~Queue() = default;

  // Both are done with the host's memory when they return. These and the next two may check for an
  // interrupt, unless the memory is a few megabytes at most and the queue is idle.
  virtual void upload(void* to, const void* from, std::size_t bytes) = 0;
  virtual void download(void* to, const void* from, std::size_t bytes) = 0;

  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void fill_zero(void* data, std::size_t bytes) = 0;
  virtual void launch(Kernel kernel, const Grid& grid, const void* const* arguments) = 0;

  // Don't keep the result: a GPU's queues all use one object, which this binds to the queue.
  virtual Algebra& algebra() = 0;

  virtual std::unique_ptr<Marker> mark(bool is_timed) = 0;
  virtual void wait_for(const Marker& marker) = 0;  // the queue does, not the caller

  // Both throw if the work failed.
  virtual void synchronize() = 0;
  virtual bool is_idle() = 0;
};

// Work that a graph keeps, to queue later. On a GPU it may use nothing but the queue.
using Action = std::function<void(Queue&)>;

}  // namespace rcudaenv
