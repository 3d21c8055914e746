// A CUDA graph.
#pragma once

#include "runtime/cuda/cuda_queue.h"
#include "runtime/device/graph.h"

namespace rcudaenv::cuda {

// It captures the nodes' work on a stream of its own. An error names the node.
std::unique_ptr<Replay> make_replay(QueueHome& home, const std::vector<GraphNode>& nodes);

}  // namespace rcudaenv::cuda
