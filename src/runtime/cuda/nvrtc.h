// NVRTC, the CUDA compiler as a library. It needs no GPU. A build without CUDA links stub.cpp.
#pragma once

#include <string>
#include <vector>

namespace rcudaenv::nvrtc {

struct Request {
  std::string source;
  int architecture;                  // 90 for compute capability 9.0
  std::vector<std::string> include;  // folders
  std::vector<std::string> options{};
  std::vector<std::string> names{};  // expressions such as "&add<float>", to be lowered
  bool is_users = false;  // a user's CUDA C gets the whole language, and nvcc's fused multiply-adds
  bool is_ptx_only = false;
};

struct Output {
  std::string image;  // a cubin, or PTX for a GPU that is newer than NVRTC
  std::string ptx;
  std::string log;
  std::vector<std::string> lowered_names;
};

// Each of these throws an Error that gives the cure if NVRTC is missing.

// Such as "13.0".
std::string version();

// Changes with the library and our options. It doesn't open a library that it can find by itself.
std::string identity();

// The user can interrupt it.
Output compile(const Request& request);

}  // namespace rcudaenv::nvrtc
