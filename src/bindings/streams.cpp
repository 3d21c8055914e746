// Streams, events and graphs. R has checked the classes of its arguments.
#include <optional>

#include "bindings/handles.h"
#include "runtime/device/event.h"
#include "runtime/device/graph.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;
using Rcpp::Named;

namespace {

struct EventHandle : Event {
  static constexpr const char* r_class = "cuda_event";
};

// R's code may free the handle during a launch, so a launch holds its own pointer to the graph.
struct GraphHandle {
  static constexpr const char* r_class = "cuda_graph";

  std::shared_ptr<Graph> graph;
  bool can_move;  // to the device of its first node
};

std::optional<Capture>& open_capture() {
  static auto& capture = *new std::optional<Capture>;
  return capture;
}

template <class Handle>
void free_if(SEXP pointer) {
  if (handle_in<Handle>(pointer) != nullptr) Rcpp::XPtr<Handle>(pointer).release();
}

// From R's generator, which is touched only if a graph draws.
u64 random_bits() {
  const Rcpp::RNGScope scope;
  const auto word = [] { return static_cast<u64>(0x1p32 * unif_rand()); };
  const u64 high = word();
  return high << 32 | word();
}

}  // namespace

// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_new_stream(const std::string& device) {
  return guarded([&] { return make_handle(new StreamHandle(device_named(device))); });
}

// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_new_event() { return make_handle(new EventHandle); }

// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_new_graph(const std::string& device, bool can_move) {
  return guarded([&] {
    return make_handle(new GraphHandle{std::make_shared<Graph>(device_named(device)), can_move});
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_free_handle(SEXP pointer) {
  free_if<StreamHandle>(pointer);
  free_if<EventHandle>(pointer);
  free_if<GraphHandle>(pointer);
}

// [[Rcpp::export(rng = false)]]
bool cpp_is_live(SEXP pointer) { return R_ExternalPtrAddr(pointer) != nullptr; }

// Makes it current, and returns what cpp_leave_stream() needs.
// [[Rcpp::export(rng = false)]]
double cpp_enter_stream(SEXP stream) {
  return guarded([&] {
    const StreamHandle& chosen = handle_of<StreamHandle>(stream);
    return static_cast<double>(chosen.device->switch_to(chosen.id));
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_leave_stream(const std::string& device, double before) {
  guarded([&] { device_named(device).switch_to(static_cast<StreamId>(before)); });
}

// [[Rcpp::export(rng = false)]]
void cpp_sync_stream(SEXP stream) {
  guarded([&] {
    Device& device = *handle_of<StreamHandle>(stream).device;
    const OnStream scope = on_stream(device, stream);
    device.wait();
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_record_event(SEXP event, const std::string& device, SEXP stream) {
  guarded([&] {
    const OnStream scope = on_stream(device_named(device), stream);
    handle_of<EventHandle>(event).record(device_named(device));
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_wait_for_event(SEXP event, const std::string& device, SEXP stream) {
  guarded([&] {
    const OnStream scope = on_stream(device_named(device), stream);
    handle_of<EventHandle>(event).make_stream_wait(device_named(device));
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_sync_event(SEXP event) {
  guarded([&] { Event(handle_of<EventHandle>(event)).wait(); });
}

// [[Rcpp::export(rng = false)]]
double cpp_elapsed(SEXP from, SEXP to) {
  return guarded(
      [&] { return handle_of<EventHandle>(to).seconds_since(handle_of<EventHandle>(from)); });
}

// [[Rcpp::export(rng = false)]]
void cpp_begin_capture(SEXP graph, bool is_relaxed) {
  guarded([&] {
    const GraphHandle& handle = handle_of<GraphHandle>(graph);
    Capture::refuse_second();
    open_capture().emplace(handle.can_move ? nullptr : &handle.graph->device(), is_relaxed);
  });
}

// [[Rcpp::export(rng = false)]]
bool cpp_is_capturing() { return open_capture().has_value(); }

// [[Rcpp::export(rng = false)]]
void cpp_drop_capture() { open_capture().reset(); }

// Adds the work to the graph: node by node if `label` is empty, and otherwise as one node that
// follows those of `after`, from 1. Returns how many nodes the graph then has.
// [[Rcpp::export(rng = false)]]
double cpp_end_capture(SEXP graph, const std::string& label, const std::vector<double>& after) {
  return guarded([&] {
    auto& handle = handle_of<GraphHandle>(graph);
    std::vector<GraphNode> nodes = open_capture()->finish();
    if (Device* device = open_capture()->device(); device != nullptr && handle.can_move) {
      handle.graph->move_to(*device);
      handle.can_move = false;
    }
    open_capture().reset();

    const std::shared_ptr<Graph> work = handle.graph;
    if (label.empty()) {
      for (GraphNode& node : nodes) work->add(std::move(node));
      work->instantiate();
    } else {
      GraphNode whole{label};
      for (const GraphNode& node : nodes) whole.append(node);
      for (const double earlier : after) whole.after.insert(static_cast<std::size_t>(earlier) - 1);
      work->add(std::move(whole));
    }
    return static_cast<double>(work->size());
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_launch_graph(SEXP graph, SEXP stream, double times) {
  guarded([&] {
    const std::shared_ptr<Graph> work = handle_of<GraphHandle>(graph).graph;
    const OnStream scope = on_stream(work->device(), stream);
    work->launch(static_cast<i64>(times), random_bits);
  });
}

// [[Rcpp::export(rng = false)]]
std::string cpp_graph_device(SEXP graph) {
  return guarded([&] { return handle_of<GraphHandle>(graph).graph->device().info().id; });
}

// The nodes' `labels`, and the edges `from` and `to` nodes, from 1.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_graph_outline(SEXP graph) {
  return guarded([&] {
    std::vector<std::string> labels;
    std::vector<int> from;
    std::vector<int> to;
    for (const GraphNode& node : handle_of<GraphHandle>(graph).graph->nodes()) {
      labels.push_back(node.label);
      for (const std::size_t earlier : node.after) {
        from.push_back(static_cast<int>(earlier) + 1);
        to.push_back(static_cast<int>(labels.size()));
      }
    }
    return Rcpp::List::create(Named("labels") = labels, Named("from") = from, Named("to") = to);
  });
}
