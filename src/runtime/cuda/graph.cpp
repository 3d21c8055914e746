// Turns recorded work into a CUDA graph.
#include <map>
#include <utility>

#include "runtime/cuda/current_gpu.h"
#include "runtime/cuda/queue.h"

namespace rcudaenv::cuda {
namespace {

using Nodes = std::vector<cudaGraphNode_t>;
using NativeGraph = Owner<cudaGraph_t, cudaGraphDestroy>;

// CUDA's own capture. The destructor ends it after an error, or the stream would stay unusable.
class NativeCapture : NonCopyable {
 public:
  explicit NativeCapture(cudaStream_t stream) : stream_(stream) {
    // The relaxed mode lets libraries allocate, and load their kernels, when they first need to.
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), "start a capture");
  }

  ~NativeCapture() {
    cudaGraph_t graph = nullptr;
    if (stream_ == nullptr) return;
    if (cudaStreamEndCapture(stream_, &graph) == cudaSuccess) cudaGraphDestroy(graph);
    cudaGetLastError();
  }

  // What the next work follows.
  Nodes tail() const {
    cudaStreamCaptureStatus status{};
    const cudaGraphNode_t* nodes = nullptr;
    std::size_t count = 0;
#if CUDART_VERSION >= 13000
    const cudaGraphEdgeData* edges = nullptr;
    check(cudaStreamGetCaptureInfo(stream_, &status, nullptr, nullptr, &nodes, &edges, &count),
          "read a capture");
#else
    check(cudaStreamGetCaptureInfo(stream_, &status, nullptr, nullptr, &nodes, &count),
          "read a capture");
#endif
    return {nodes, nodes + count};
  }

  void set_tail(Nodes nodes) const {
    constexpr auto replace = cudaStreamSetCaptureDependencies;
#if CUDART_VERSION >= 13000
    check(
        cudaStreamUpdateCaptureDependencies(stream_, nodes.data(), nullptr, nodes.size(), replace),
        "order a graph");
#else
    check(cudaStreamUpdateCaptureDependencies(stream_, nodes.data(), nodes.size(), replace),
          "order a graph");
#endif
  }

  NativeGraph finish() {
    cudaGraph_t graph = nullptr;
    check(cudaStreamEndCapture(std::exchange(stream_, nullptr), &graph), "finish a capture");
    return NativeGraph(graph);
  }

 private:
  cudaStream_t stream_;
};

Error failure_at(const std::string& node, const std::string& cause) {
  return {ErrorKind::capture, "The graph can't be instantiated at " + node + ".", "", cause};
}

class CudaReplay final : public Replay {
 public:
  CudaReplay(QueueHome& home, const std::vector<GraphNode>& nodes) : index_(home.index) {
    const OnGpu selected = select_gpu(index_);
    CudaQueue queue(home);
    const NativeGraph graph = capture(queue, nodes);
    cudaGraphInstantiateParams parameters{};
    cudaGraphExec_t executable = nullptr;
    const cudaError_t status =
        cudaGraphInstantiateWithParams(&executable, graph.get(), &parameters);
    const auto owner = owners_.find(parameters.errNode_out);
    if (status != cudaSuccess && owner != owners_.end()) {
      cudaGetLastError();
      throw failure_at(name_of_node(nodes, owner->second), cudaGetErrorString(status));
    }
    check(status, "instantiate a graph");
    executable_.reset(executable);
  }

  ~CudaReplay() override {
    const OnGpu selected(index_);
    if (!owns_cuda()) static_cast<void>(executable_.release());
    executable_.reset();
  }

  void launch(Queue& queue) override {
    const OnGpu selected = select_gpu(index_);
    check(cudaGraphLaunch(executable_.get(), CudaQueue::stream_of(queue)), "launch a graph");
  }

 private:
  NativeGraph capture(CudaQueue& queue, const std::vector<GraphNode>& nodes) {
    NativeCapture native(CudaQueue::stream_of(queue));
    std::vector<Nodes> tails;
    for (const GraphNode& node : nodes) {
      std::set<cudaGraphNode_t> before;
      for (const std::size_t earlier : node.after) {
        before.insert(tails[earlier].begin(), tails[earlier].end());
      }
      native.set_tail({before.begin(), before.end()});
      try {
        for (const Action& action : node.actions) {
          action(queue);
          for (cudaGraphNode_t made : native.tail()) owners_.emplace(made, tails.size());
        }
      } catch (const Error& error) {
        throw failure_at(name_of_node(nodes, tails.size()), error.what());
      }
      tails.push_back(native.tail());
    }
    return native.finish();
  }

  int index_;
  std::map<cudaGraphNode_t, std::size_t> owners_;
  Owner<cudaGraphExec_t, cudaGraphExecDestroy> executable_;
};

}  // namespace

std::unique_ptr<Replay> make_replay(QueueHome& home, const std::vector<GraphNode>& nodes) {
  return std::make_unique<CudaReplay>(home, nodes);
}

}  // namespace rcudaenv::cuda
