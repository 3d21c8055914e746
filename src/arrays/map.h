// Runs a compiled scalar R function on each element of its arguments.
#pragma once

#include <rcudaenv/map/plan.h>

#include <memory>
#include <optional>
#include <vector>

#include "compiler/driver.h"
#include "runtime/device/device.h"

namespace rcudaenv {

struct MapOutcome {
  std::optional<MapFailure> failure;  // its site is among lowered().sites
  bool overflowed = false;            // an integer result was too large, and became NA
};

class Map {
 public:
  Map(Device& device, std::unique_ptr<compiler::CompiledMap> program);

  Device& device() const { return *device_; }
  const compiler::Lowered& lowered() const { return program_->lowered; }

  // In a graph, faults go to the mailbox. This is the number of its first site there.
  int first_site = 0;

  // It waits for the device only if the function can fail or an integer result can overflow.
  MapOutcome run(const double* parameters, const std::vector<Operand>& columns,
                 const std::vector<Destination>& results, i64 length);

 private:
  bool can_fail() const { return !lowered().failure.failed.equals(0); }
  void record_slice(const MapPlan& plan, LaunchShape shape, KernelArguments arguments);
  void run_slices(MapPlan& plan, KernelArguments arguments, i64 length, MapOutcome& outcome);

  std::unique_ptr<compiler::CompiledMap> program_;
  Device* device_;
  std::shared_ptr<const Module> module_;
  Kernel kernel_;
};

}  // namespace rcudaenv
