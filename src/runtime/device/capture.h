// Work that is recorded instead of run.
//
// CUDA's own capture is spoilt by a wait, a free or a failed call, and R's code can cause any of
// those at any moment. So work is recorded here, alike for both back ends, and CUDA sees only the
// finished graph.
#pragma once

#include <set>
#include <string>

#include "runtime/device/buffer.h"

namespace rcudaenv {

// One use of an allocation by a node.
struct Touch {
  std::shared_ptr<Allocation> allocation;
  Access access;
};

// The work that one call from R recorded.
struct GraphNode {
  std::string label;
  std::vector<Action> actions{};
  std::vector<Touch> touches{};
  std::set<std::size_t> after{};  // earlier nodes

  // Each is called before a launch of the graph, to give the node's draws new random bits.
  std::vector<std::function<void(u64 seed)>> reseeds{};

  void append(const GraphNode& later);
};

// There is at most one at a time.
class Capture : NonCopyable {
 public:
  using Tail = std::set<std::size_t>;  // the nodes that a stream's next work follows

  // It starts from the device's current stream. With no `device`, it takes the first to be used.
  // If `is_relaxed`, work outside it runs as usual, and is otherwise refused.
  Capture(Device* device, bool is_relaxed);
  ~Capture();

  // While it lives, work runs as if there were no capture.
  class Pause : NonCopyable {
   public:
    Pause();
    ~Pause();

   private:
    Capture* paused_;
  };

  static Capture* active();
  static void refuse_second();

  Device* device() const { return device_; }
  bool is_relaxed() const { return is_relaxed_; }
  u64 serial() const { return serial_; }

  // Whether work on that stream is recorded.
  bool includes(Device& device, StreamId stream);

  // The node for this call from the host, on the current stream.
  GraphNode& node(const char* label);
  void touch(Touch touch);

  Tail tail(StreamId stream) const { return tails_.at(stream); }
  void join(StreamId stream, const Tail& tail);

  // Throws if a stream has not been joined to the first.
  std::vector<GraphNode> finish();

 private:
  bool has_open_node() const;

  Device* device_ = nullptr;
  StreamId origin_ = default_stream;
  bool is_relaxed_;
  u64 serial_;
  u64 open_call_ = 0;
  std::map<StreamId, Tail> tails_;
  std::vector<GraphNode> nodes_;
  std::vector<Touch> touches_;  // for the next node
};

}  // namespace rcudaenv
