// The CPU's streams and graphs. Work runs as soon as it is queued, so neither adds concurrency.
#pragma once

#include "runtime/device/device.h"

namespace rcudaenv::cpu {

std::unique_ptr<Queue> make_queue(Device& device);
std::unique_ptr<Replay> make_replay(Device& device, const std::vector<GraphNode>& nodes);

}  // namespace rcudaenv::cpu
