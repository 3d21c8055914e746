// A GPU's streams (queue.cpp) and graphs (graph.cpp).
#pragma once

#include "runtime/cuda/algebra.h"
#include "runtime/cuda/transfers.h"
#include "runtime/device/graph.h"

namespace rcudaenv::cuda {

// What a GPU's streams share. It outlives them.
struct QueueHome {
  int index;
  Transfers transfers;
  std::unique_ptr<StreamedAlgebra> algebra;
};

class CudaQueue final : public Queue {
 public:
  explicit CudaQueue(QueueHome& home) : home_(&home) {}

  static cudaStream_t stream_of(const Queue& queue) {
    return static_cast<const CudaQueue&>(queue).stream_.get();
  }

  void upload(void* to, const void* from, std::size_t bytes) override;
  void download(void* to, const void* from, std::size_t bytes) override;
  void copy(void* to, const void* from, std::size_t bytes) override;
  void fill_zero(void* data, std::size_t bytes) override;
  void launch(Kernel kernel, const Grid& grid, const void* const* arguments) override;
  Algebra& algebra() override;
  std::unique_ptr<Marker> mark(bool is_timed) override;
  void wait_for(const Marker& marker) override;
  void synchronize() override;
  bool is_idle() override;

 private:
  QueueHome* home_;
  Stream stream_ = make_stream();
};

// Captures the nodes' work on a stream of its own. An error names the node.
std::unique_ptr<Replay> make_replay(QueueHome& home, const std::vector<GraphNode>& nodes);

}  // namespace rcudaenv::cuda
