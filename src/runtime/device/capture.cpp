#include "runtime/device/capture.h"

#include <utility>

#include "runtime/device/device.h"
#include "runtime/device/graph.h"

namespace rcudaenv {
namespace {

Capture* active_capture = nullptr;
u64 captures = 0;

template <class T>
void extend(std::vector<T>& first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
}

}  // namespace

void GraphNode::append(const GraphNode& later) {
  extend(actions, later.actions);
  extend(touches, later.touches);
  extend(reseeds, later.reseeds);
}

Capture::Capture(Device* device, bool is_relaxed) : is_relaxed_(is_relaxed), serial_(++captures) {
  refuse_second();
  if (device != nullptr) includes(*device, default_stream);
  active_capture = this;
}

void Capture::refuse_second() {
  if (active_capture != nullptr) {
    throw Error(ErrorKind::capture, "A capture can't start inside another.",
                "Capture the inner graph first. `cuda_launch()` then adds it to the outer one.");
  }
}

Capture::~Capture() { active_capture = nullptr; }

Capture::Pause::Pause() : paused_(std::exchange(active_capture, nullptr)) {}

Capture::Pause::~Pause() { active_capture = paused_; }

Capture* Capture::active() { return active_capture; }

bool Capture::includes(Device& device, StreamId stream) {
  if (device_ == nullptr) {
    device_ = &device;
    origin_ = device.stream_outside_capture();
    tails_[origin_] = {};
  }
  return device_ == &device && tails_.count(stream) > 0;
}

bool Capture::has_open_node() const { return open_call_ == host::current_call().number; }

GraphNode& Capture::node(const char* label) {
  if (!has_open_node()) {
    const host::Call& call = host::current_call();
    Tail& tail = tails_.at(device_->streams().current);
    nodes_.push_back(
        {call.label.empty() ? label : call.label, {}, std::exchange(touches_, {}), tail});
    tail = {nodes_.size() - 1};
    open_call_ = call.number;
  }
  return nodes_.back();
}

void Capture::touch(Touch touch) {
  (has_open_node() ? nodes_.back().touches : touches_).push_back(std::move(touch));
}

void Capture::join(StreamId stream, const Tail& tail) {
  tails_[stream].insert(tail.begin(), tail.end());
}

std::vector<GraphNode> Capture::finish() {
  if (nodes_.empty()) return {};
  add_memory_order(nodes_);
  Tail joined = tails_.at(origin_);
  for (std::size_t i = nodes_.size(); i-- > 0;) {
    if (joined.count(i) == 0) {
      throw Error(ErrorKind::capture,
                  "The capture ends with a stream that isn't joined: nothing waits for its `" +
                      nodes_[i].label + "`.",
                  "After its last work, `cuda_record()` an event on it, and make the first stream "
                  "`cuda_wait()` for that.");
    }
    joined.insert(nodes_[i].after.begin(), nodes_[i].after.end());
  }
  return std::move(nodes_);
}

}  // namespace rcudaenv
