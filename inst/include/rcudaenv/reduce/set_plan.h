// What the host tells a kernel that works on parameter sets alone (sets.h).
#pragma once

#include <rcudaenv/core/watch.h>

namespace rcudaenv {

struct SetPlan {
  static constexpr int gpu_block_threads = 32;

  int sets;
  int sets_per_block;
  const int* wanted;  // [set]: it is skipped unless this is 1
  Watch watch;        // whose signals are [set]

  const double* parameters;  // [set][parameter]
  double* gradients;         // likewise
  double* work;              // [set][work_size]
  int work_size;
  const double* constants;
};

}  // namespace rcudaenv
