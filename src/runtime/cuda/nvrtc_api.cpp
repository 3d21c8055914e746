#include "runtime/cuda/nvrtc_api.h"

#include <string>

#include "runtime/cuda/toolkit_library.h"

namespace rcudaenv::nvrtc {
namespace {

cuda::ToolkitLibrary open(const fs::path& file) {
  cuda::ToolkitLibrary library("NVRTC", "compiles code for the GPU");
  library.open(file);
  return library;
}

fs::path find_library() {
  const fs::path file =
      cuda::ToolkitLibrary::find("libnvrtc.so." + std::to_string(cuda::major_version()));
  return file.has_parent_path() ? file
                                : platform::library_holding(open(file).symbol("nvrtcVersion"));
}

// NVRTC asks the loader for this library by name, which finds it outside the loader's paths only if
// it is already open.
void open_builtins(const fs::path& nvrtc, const Api& functions) {
  const std::string name = "libnvrtc-builtins.so." + std::to_string(functions.major) + "." +
                           std::to_string(functions.minor);
  std::error_code ignored;
  for (const fs::path& file : {nvrtc, fs::canonical(nvrtc, ignored)}) {
    if (file_stamp(file.parent_path() / name).empty()) continue;
    open(file.parent_path() / name);
    return;
  }
  open(name);
}

Api open_api() {
  const fs::path file = library_file();
  const cuda::ToolkitLibrary library = open(file);
  Api functions{};
  Status (*get_version)(int*, int*) = nullptr;
  library.bind("nvrtcVersion", get_version);
  get_version(&functions.major, &functions.minor);
  open_builtins(file, functions);

  library.bind("nvrtcGetErrorString", functions.error_string);
  library.bind("nvrtcGetNumSupportedArchs", functions.architecture_count);
  library.bind("nvrtcGetSupportedArchs", functions.architectures);
  library.bind("nvrtcCreateProgram", functions.create);
  library.bind("nvrtcDestroyProgram", functions.destroy);
  library.bind("nvrtcCompileProgram", functions.compile);
  library.bind("nvrtcAddNameExpression", functions.add_name);
  library.bind("nvrtcGetLoweredName", functions.lowered_name);
  library.bind("nvrtcGetProgramLogSize", functions.log.size);
  library.bind("nvrtcGetProgramLog", functions.log.get);
  library.bind("nvrtcGetCUBINSize", functions.cubin.size);
  library.bind("nvrtcGetCUBIN", functions.cubin.get);
  library.bind("nvrtcGetPTXSize", functions.ptx.size);
  library.bind("nvrtcGetPTX", functions.ptx.get);
  if (library.symbol("nvrtcSetFlowCallback") != nullptr) {
    library.bind("nvrtcSetFlowCallback", functions.set_flow_callback);
  }
  return functions;
}

}  // namespace

// A failure is not remembered, so setting CUDA_HOME cures it without a restart.
fs::path library_file() {
  static const fs::path file = find_library();
  return file;
}

const Api& api() {
  static const Api functions = open_api();
  return functions;
}

}  // namespace rcudaenv::nvrtc
