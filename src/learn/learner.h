// One policy's kernels (inst/include/rcudaenv/learn/), compiled for its networks and a device.
#pragma once

#include <rcudaenv/core/column.h>
#include <rcudaenv/learn/job.h>

#include <map>
#include <vector>

#include "runtime/device/device.h"

namespace rcudaenv::learn {

struct PolicyShape {
  int features;
  std::vector<int> hidden;
  std::vector<int> choices;  // of each component, or empty if they are continuous
  int components;
  ElementType obs_type;
};

// The lengths of the arrays of a Job that only the kernels read.
struct WorkingMemory {
  i64 gradient, partial_gradients, partial_sums, tiles;
};

class Learner {
 public:
  // One that doesn't learn has only the kernels that act and count episodes.
  Learner(Device& device, PolicyShape shape, bool learns);

  Device& device() const { return *device_; }
  WorkingMemory working_memory(int rows, int steps) const;

  void act(Job job, int step) const;
  void summarise(Job job) const;  // after the rollout
  void update(Job job, int number) const;
  void rescale(Job job) const;  // after the updates

 private:
  int threads_for(const std::string& kernel) const;
  int outputs() const;
  int log_sds() const;
  i64 weights() const;
  i64 tile_length() const;
  std::string source(bool learns) const;
  int blocks_for(i64 rows) const;
  void launch(const char* name, const Job& job, i64 blocks) const;

  Device* device_;
  PolicyShape shape_;
  int threads_;  // of a block that differentiates
  std::size_t shared_bytes_ = 0;
  std::shared_ptr<const Module> module_;
  std::map<std::string, Kernel> kernels_;
};

}  // namespace rcudaenv::learn
