// A CPU does its work as it is queued, so its streams and graphs only keep the books.
#pragma once

#include "runtime/device/device.h"

namespace rcudaenv::cpu {

std::unique_ptr<Queue> make_queue(Device& device);
std::unique_ptr<Replay> make_replay(Device& device, const std::vector<GraphNode>& nodes);

}  // namespace rcudaenv::cpu
