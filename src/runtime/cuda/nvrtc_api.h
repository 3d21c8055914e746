// The functions of NVRTC that we call, which nvrtc.cpp finds. They follow nvrtc.h.
#pragma once

#include <cstddef>

#include "runtime/platform/files.h"

namespace rcudaenv::nvrtc {

using Program = struct OpaqueProgram*;
using Status = int;  // 0 for success

struct Api {
  int major;
  int minor;

  const char* (*error_string)(Status);
  Status (*architecture_count)(int*);
  Status (*architectures)(int*);
  Status (*create)(Program*, const char* source, const char* name, int header_count,
                   const char* const* headers, const char* const* header_names);
  Status (*destroy)(Program*);
  Status (*compile)(Program, int option_count, const char* const* options);
  Status (*add_name)(Program, const char* expression);
  Status (*lowered_name)(Program, const char* expression, const char** name);
  Status (*set_flow_callback)(Program, int (*)(void*, void*), void*);  // null in older versions

  struct Text {
    Status (*size)(Program, std::size_t*);
    Status (*get)(Program, char*);
  };
  Text log;
  Text cubin;
  Text ptx;
};

fs::path library_file();
const Api& api();

}  // namespace rcudaenv::nvrtc
