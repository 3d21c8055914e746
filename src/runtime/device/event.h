// A point in a stream, for other streams or the host to wait for, and to time.
#pragma once

#include "runtime/device/device.h"

namespace rcudaenv {

// It belongs to the device that last recorded it. Until then, waiting for it waits for nothing.
class Event {
 public:
  // Both act on the device's current stream.
  void record(Device& device);
  void make_stream_wait(Device& device) const;

  // The host waits. The user can interrupt it.
  void wait() const;

  // Waits for both.
  double seconds_since(const Event& earlier) const;

 private:
  Device* device_ = nullptr;
  std::shared_ptr<const Moment> moment_;  // null if it was recorded in a capture
  u64 capture_ = 0;
  Capture::Tail tail_;
};

}  // namespace rcudaenv
