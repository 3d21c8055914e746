#include "runtime/device/graph.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "runtime/device/device.h"
#include "runtime/platform/interrupts.h"

namespace rcudaenv {
namespace {

constexpr double max_nested_actions = 1e6;

// The search stops a little way back, which keeps a long graph's cost linear. A spare edge that it
// misses does no harm.
void drop_implied_edges(std::vector<GraphNode>& nodes) {
  constexpr int most_visits = 256;
  for (GraphNode& node : nodes) {
    std::set<std::size_t> frontier = node.after;
    for (int visit = 0; visit < most_visits && node.after.size() > 1; ++visit) {
      if (frontier.empty() || *frontier.rbegin() <= *node.after.begin()) break;
      const std::size_t latest = frontier.extract(std::prev(frontier.end())).value();
      for (const std::size_t earlier : nodes[latest].after) {
        node.after.erase(earlier);
        frontier.insert(earlier);
      }
    }
  }
}

}  // namespace

void add_memory_order(std::vector<GraphNode>& nodes) {
  struct Users {
    std::optional<std::size_t> writer;
    std::vector<std::size_t> readers;
  };
  std::map<const Allocation*, Users> all;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    std::set<std::size_t>& after = nodes[i].after;
    for (const auto& [allocation, access] : nodes[i].touches) {
      Users& users = all[allocation.get()];
      if (users.writer) after.insert(*users.writer);
      if (access == Access::read) {
        users.readers.push_back(i);
      } else {
        after.insert(users.readers.begin(), users.readers.end());
        users = {i, {}};
      }
    }
    after.erase(i);
  }
}

std::string name_of_node(const std::vector<GraphNode>& nodes, std::size_t position) {
  return "node " + std::to_string(position + 1) + " (`" + nodes[position].label + "`)";
}

void Graph::move_to(Device& device) {
  device_ = &device;
  replay_.reset();
}

void Graph::add(GraphNode node) {
  for (const auto& [allocation, access] : node.touches) {
    touches_[allocation] = std::max(touches_[allocation], access);
  }
  nodes_.push_back(std::move(node));
  is_settled_ = false;
  replay_.reset();
}

const std::vector<GraphNode>& Graph::nodes() {
  if (!std::exchange(is_settled_, true)) {
    add_memory_order(nodes_);
    drop_implied_edges(nodes_);
  }
  return nodes_;
}

void Graph::instantiate() {
  if (!replay_) replay_ = device_->instantiate(nodes());
}

void Graph::launch(i64 times, const std::function<u64()>& seed) {
  if (Capture* outer = device_->capture()) {
    GraphNode once{""};
    for (const GraphNode& node : nodes_) once.append(node);
    if (static_cast<double>(times) * static_cast<double>(once.actions.size()) >
        max_nested_actions) {
      throw Error(ErrorKind::capture, "A graph can add at most 1,000,000 steps to another.");
    }
    for (i64 i = 0; i < times && !once.actions.empty(); ++i) {
      outer->node("graph").append(i == 0 ? once : GraphNode{"", once.actions});
    }
    return;
  }

  if (times == 0) return;
  instantiate();
  for (const GraphNode& node : nodes_) {
    for (const auto& reseed : node.reseeds) reseed(seed());
  }
  for (const Access kind : {Access::read, Access::write}) {  // a read may be refused
    for (const auto& [allocation, access] : touches_) {
      if (access == kind) device_->use(allocation, access);
    }
  }
  const std::shared_ptr<Replay> replay = replay_;  // R's code may change the graph meanwhile
  interrupts::Pacer pacer;
  for (i64 i = 0; i < times; ++i) {
    if (pacer.is_due()) device_->check_interrupt();
    device_->expect_mail();
    replay->launch(device_->queue());
  }
}

}  // namespace rcudaenv
