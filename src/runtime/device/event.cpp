#include "runtime/device/event.h"

namespace rcudaenv {
namespace {

Error recorded_in_capture() {
  return {ErrorKind::capture,
          "The event was last recorded in a capture, where it only joins that capture's streams.",
          "Record it again, outside."};
}

}  // namespace

void Event::record(Device& device) {
  Streams& streams = device.streams();
  if (const Capture* capture = device.capture()) {
    moment_.reset();
    capture_ = capture->serial();
    tail_ = capture->tail(streams.current);
  } else {
    moment_ = std::make_shared<Moment>(streams.take_moment(streams.current, true));
  }
  device_ = &device;
}

void Event::make_stream_wait(Device& device) const {
  if (device_ == nullptr) return;
  if (device_ != &device) {
    throw Error(ErrorKind::argument, "The event was recorded on \"" + device_->info().id +
                                         "\", but the stream is on \"" + device.info().id + "\".");
  }
  Streams& streams = device.streams();
  if (!moment_) {
    Capture* capture = Capture::active();
    if (capture == nullptr || capture->serial() != capture_) throw recorded_in_capture();
    return capture->join(streams.current, tail_);
  }
  if (device.capture() != nullptr) {
    throw Error(ErrorKind::capture, "A capture can't wait for an event from outside it.",
                "Wait for the event before `cuda_launch()` instead.");
  }
  streams.wait_for(streams.current, *moment_);
}

void Event::wait() const {
  if (device_ == nullptr) return;
  if (!moment_) throw recorded_in_capture();
  const Capture* capture = Capture::active();
  if (capture != nullptr && !capture->is_relaxed()) throw Device::cannot_wait();
  device_->wait_until([moment = moment_] { return moment->marker->is_reached(); });
}

double Event::seconds_since(const Event& earlier) const {
  if (device_ == nullptr || earlier.device_ == nullptr) {
    throw Error(ErrorKind::argument, "An event must be recorded before it can be timed.",
                "Call `cuda_record()` on both.");
  }
  if (device_ != earlier.device_) {
    throw Error(ErrorKind::argument, "The events were recorded on different devices.");
  }
  // R's code may record them again meanwhile.
  const Event from = earlier;  // NOLINT(performance-unnecessary-copy-initialization)
  const Event to = *this;
  from.wait();
  to.wait();
  return to.moment_->marker->seconds_since(*from.moment_->marker);
}

}  // namespace rcudaenv
