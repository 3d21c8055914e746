// A scalar R function, compiled to run on each element of its arguments.
#pragma once

#include <rcudaenv/map/plan.h>

#include <memory>
#include <optional>
#include <vector>

#include "compiler/codegen/given.h"
#include "compiler/codegen/signature.h"
#include "compiler/codegen/skeleton.h"
#include "runtime/device/device.h"

namespace rcudaenv {

struct MapOutcome {
  std::optional<MapFailure> failure;  // its site is among lowered().sites
  bool overflowed = false;            // an integer result was too large, and became NA
};

class Map {
 public:
  // The signature has from 1 to max_map_arrays columns. Its function isn't needed afterwards.
  static std::unique_ptr<Map> build(Device& device, const compiler::Signature& signature,
                                    bool is_float32, compiler::Precision precision);

  Map(const compiler::Signature& signature, compiler::LowerOptions options);

  Device& device() const { return *device_; }
  const compiler::Lowered& lowered() const { return lowered_; }

  // In a graph, faults go to the mailbox. This is the number of its first site there.
  int first_site = 0;

  // Waits only if it has something to find out: whether the function fails, or a result overflows.
  MapOutcome run(const double* parameters, const std::vector<Operand>& columns,
                 const std::vector<Destination>& results, i64 length);

 private:
  bool can_fail() const { return !lowered_.failure.failed.equals(0); }
  void record_slice(const MapPlan& plan, LaunchShape shape, KernelArguments arguments);
  void run_slices(MapPlan& plan, KernelArguments arguments, i64 length, MapOutcome& outcome);

  compiler::Ir ir_;
  compiler::Lowered lowered_;
  compiler::RowFunction row_;
  compiler::MapSource source_;
  std::optional<compiler::Given> given_;

  Device* device_ = nullptr;
  std::shared_ptr<const Module> module_;
  Kernel kernel_{};
};

}  // namespace rcudaenv
