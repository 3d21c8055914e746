// Recorded work, to launch as a whole.
#pragma once

#include "runtime/device/capture.h"

namespace rcudaenv {

// A graph as a back end has prepared it.
class Replay {
 public:
  Replay() = default;
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;
  virtual ~Replay() = default;

  virtual void launch(Queue& queue) = 0;
};

// Makes each node follow the earlier ones that it meets in memory which either of them writes.
void add_memory_order(std::vector<GraphNode>& nodes);

// Such as "node 3 (`add`)", for errors.
std::string name_of_node(const std::vector<GraphNode>& nodes, std::size_t position);

// It keeps the memory and the kernels that it uses.
class WorkGraph {
 public:
  explicit WorkGraph(Device& device) : device_(&device) {}

  Device& device() const { return *device_; }
  void move_to(Device& device);  // while it has no work
  std::size_t size() const { return nodes_.size(); }

  // A node's `after` are among the nodes before it.
  void add(GraphNode node);

  // With all the order that they need, and no edge that another path implies.
  const std::vector<GraphNode>& nodes();

  void instantiate();

  // On the current stream. Each call of `seed` gives new random bits.
  void launch(i64 times, const std::function<u64()>& seed);

 private:
  Device* device_;
  std::vector<GraphNode> nodes_;
  std::vector<Touch> touches_;  // one for each allocation
  bool is_settled_ = true;
  std::shared_ptr<Replay> replay_;
};

}  // namespace rcudaenv
