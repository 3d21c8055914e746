// A user's own CUDA C, PTX or machine code, loaded on a device. toolchain.cpp has the functions.
#pragma once

#include <rcudaenv/cuda_c/types.h>

#include <memory>
#include <string>
#include <vector>

#include "runtime/jit/module.h"

namespace rcudaenv {

class WorkFolder;

struct UserSource {
  std::string code;
  std::vector<std::string> include;  // folders

  // Expressions such as `add<float>`, beside the kernels and variables that are found without help.
  std::vector<std::string> names;
};

struct UserSymbol {
  std::string name;
  bool is_kernel;
  std::vector<CType> types;  // of each parameter, or of the variable
  Kernel kernel{};
  void* address = nullptr;  // of a variable
};

// Each load of the same source has its own variables.
struct UserCode {
  std::shared_ptr<const Module> module;
  std::vector<UserSymbol> symbols;
  std::string ptx{};
};

// The source with rcudaenv/cuda_c/prelude.h before it. Writes stand-ins for the C library's headers
// to `folder`.
std::string with_prelude(const UserSource& source, const WorkFolder& folder);

// The names in `found`, except overloaded ones, which are ambiguous, followed by those in `asked`.
std::vector<std::string> names_to_bind(const std::vector<std::string>& found,
                                       const std::vector<std::string>& asked);

}  // namespace rcudaenv
