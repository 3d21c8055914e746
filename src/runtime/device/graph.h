// Graphs: recorded work that can be launched as a whole, many times.
#pragma once

#include "runtime/device/capture.h"

namespace rcudaenv {

// A graph as a back end has prepared it.
class Replay : NonCopyable {
 public:
  virtual ~Replay() = default;

  virtual void launch(Queue& queue) = 0;
};

// Adds an edge between any two nodes that use the same memory, if either of them writes it.
void add_memory_order(std::vector<GraphNode>& nodes);

// Such as "node 3 (`add`)", for errors.
std::string name_of_node(const std::vector<GraphNode>& nodes, std::size_t position);

// A graph keeps alive the memory and the kernels that it uses.
class Graph {
 public:
  explicit Graph(Device& device) : device_(&device) {}

  Device& device() const { return *device_; }
  void move_to(Device& device);  // only while the graph is empty
  std::size_t size() const { return nodes_.size(); }

  // A node's `after` are among the nodes before it.
  void add(GraphNode node);

  // The nodes, with every edge that they need and none that another path implies.
  const std::vector<GraphNode>& nodes();

  void instantiate();

  // On the current stream. Each call of `seed` gives new random bits.
  void launch(i64 times, const std::function<u64()>& seed);

 private:
  Device* device_;
  std::vector<GraphNode> nodes_;
  std::map<std::shared_ptr<Allocation>, Access> touches_;  // a write, if any node writes it
  bool is_settled_ = true;
  std::shared_ptr<Replay> replay_;
};

}  // namespace rcudaenv
