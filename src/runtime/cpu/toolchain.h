// Source to a shared object, by R's C++ compiler.
#pragma once

#include <memory>

#include "runtime/jit/target.h"
#include "runtime/jit/toolchain.h"
#include "support/host.h"

namespace rcudaenv::cpu {

std::unique_ptr<Toolchain> make_toolchain(Target target, const host::Folders& folders);

}  // namespace rcudaenv::cpu
