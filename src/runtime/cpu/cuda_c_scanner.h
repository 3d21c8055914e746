// Makes preprocessed CUDA C into C++, and lists what it defines.
#pragma once

#include <string>
#include <vector>

namespace rcudaenv::cpu {

struct ScannedCode {
  std::string code;
  std::vector<std::string> names;  // of the kernels and variables that aren't templates
};

// `text` has been through the preprocessor, after rcudaenv/cuda_c/prelude.h. Throws a CompilerError
// for code that only a GPU can run.
ScannedCode scan_cuda_c(const std::string& text);

}  // namespace rcudaenv::cpu
