// Compiles a user's CUDA C for a GPU, though it needs none. A build without CUDA links stub.cpp.
#pragma once

#include "runtime/jit/user_code.h"
#include "support/host.h"

namespace rcudaenv::cuda {

struct CompiledCudaC {
  std::string image;
  std::string ptx;
  std::vector<UserSymbol> symbols;         // without their addresses
  std::vector<std::string> lowered_names;  // of each
};

CompiledCudaC compile_cuda_c(const UserSource& source, int architecture,
                             const host::Folders& folders);

// How the source names it, such as "ns::add" or "scale<float>".
std::string source_name(const std::string& lowered);

}  // namespace rcudaenv::cuda
