// Source to code on a GPU, by NVRTC.
#pragma once

#include <functional>
#include <memory>

#include "runtime/cuda/gpu_code.h"
#include "runtime/cuda/queue.h"
#include "runtime/device/device.h"
#include "runtime/jit/toolchain.h"

namespace rcudaenv::cuda {

// What a GPU's modules share. It outlives them.
struct ModuleHome {
  Device* device;
  QueueHome* queues;
  int index;
  int architecture;  // 90 for compute capability 9.0

  // Takes the code of a dead module, which queued work may still need.
  std::function<void(Code)> retire;

  bool has_binaries = false;  // whose printf() is CUDA's own
};

std::unique_ptr<Toolchain> make_toolchain(ModuleHome& home, const host::Folders& folders);

}  // namespace rcudaenv::cuda
