#include "runtime/cuda/nvrtc.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>

#include "runtime/cuda/nvrtc_api.h"
#include "runtime/cuda/toolkit_library.h"
#include "runtime/jit/toolchain.h"
#include "runtime/platform/interrupts.h"

namespace rcudaenv::nvrtc {
namespace {

constexpr std::array fixed_options = {"--std=c++17", "-default-device"};

void check(Status status) {
  if (status == 0) return;
  throw Error(ErrorKind::device, std::string("NVRTC failed: ") + api().error_string(status) + ".");
}

// The newest that NVRTC knows and the GPU runs.
int nearest_architecture(int architecture) {
  int count = 0;
  check(api().architecture_count(&count));
  std::vector<int> known(static_cast<std::size_t>(count));
  check(api().architectures(known.data()));
  int nearest = 0;
  for (const int each : known) {
    if (each <= architecture) nearest = std::max(nearest, each);
  }
  if (nearest > 0) return nearest;
  throw Error(ErrorKind::device,
              "NVRTC " + version() + " can't compile for architecture " +
                  std::to_string(architecture) + ", which is too old.",
              R"(Reinstall rcudaenv with an older CUDA toolkit, or use `device = "cpu"`.)");
}

struct ProgramDeleter {
  void operator()(Program program) const noexcept { api().destroy(&program); }
};

std::string read_text(Program program, const Api::Text& text) {
  std::size_t size = 0;
  check(text.size(program, &size));
  std::string contents(size, '\0');
  if (size > 0) check(text.get(program, contents.data()));
  return contents;
}

int is_cancelled(void* flag, void* /*reserved*/) {
  return *static_cast<const std::atomic<bool>*>(flag) ? 1 : 0;
}

Output run(const Request& request, const std::vector<std::string>& options, const Api::Text& image,
           std::atomic<bool>& cancelled) {
  Program program = nullptr;
  check(api().create(&program, request.source.c_str(), "kernels.cu", 0, nullptr, nullptr));
  const std::unique_ptr<OpaqueProgram, ProgramDeleter> owner(program);
  if (api().set_flow_callback != nullptr) {
    check(api().set_flow_callback(program, is_cancelled, &cancelled));
  }

  for (const std::string& name : request.names) check(api().add_name(program, name.c_str()));

  std::vector<const char*> words(fixed_options.begin(), fixed_options.end());
  for (const std::string& option : options) words.push_back(option.c_str());
  const Status status = api().compile(program, static_cast<int>(words.size()), words.data());
  std::string log = read_text(program, api().log);
  log.erase(log.find_last_not_of('\0') + 1);
  if (status != 0) {
    throw CompilerError(
        {ErrorKind::device, std::string("The CUDA compiler failed with ") +
                                api().error_string(status) + ":" + first_lines(log)},
        log);
  }

  Output output{read_text(program, image), read_text(program, api().ptx), log, {}};
  output.ptx.erase(output.ptx.find_last_not_of('\0') + 1);
  for (const std::string& name : request.names) {
    const char* lowered = nullptr;
    check(api().lowered_name(program, name.c_str(), &lowered));
    output.lowered_names.emplace_back(lowered);
  }
  return output;
}

cuda::ToolkitLibrary open(const fs::path& file) {
  return {"NVRTC", "compiles code for the GPU", file};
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

std::string version() { return std::to_string(api().major) + "." + std::to_string(api().minor); }

std::string identity() {
  // Taken once, because an upgrade doesn't change the library that is open.
  static const std::string stamp = file_stamp(library_file());
  std::string text = stamp;
  for (const char* option : fixed_options) text += std::string(option) + " ";
  return text;
}

Output compile(const Request& request) {
  const int nearest = nearest_architecture(request.architecture);
  const bool native = nearest == request.architecture && !request.is_ptx_only;
  std::vector<std::string> options = request.options;
  options.emplace_back(request.is_users ? "--fmad=true" : "--fmad=false");
  options.push_back((native ? "-arch=sm_" : "-arch=compute_") + std::to_string(nearest));
  for (const std::string& folder : request.include) options.push_back("--include-path=" + folder);
  options.emplace_back("--disable-warnings");  // they would crowd errors out of the first lines

  const int release = api().major * 100 + api().minor;
  if (release >= 1204 && !request.is_users) options.emplace_back("--minimal");  // starts sooner

  if (release >= 1300 && !request.is_users && request.source.rfind(many_kernels_mark, 0) == 0)
    options.insert(options.end(), {"--split-compile=4", "--ptxas-options=--split-compile=4"});

  // From 12.9 it starts the driver to reach a cache of its own.
  if (release >= 1209) options.emplace_back("--no-cache");

  const auto output = std::make_shared<Output>();
  interrupts::run_in_background([=](std::atomic<bool>& cancelled) {
    *output = run(request, options, native ? api().cubin : api().ptx, cancelled);
  });
  return *output;
}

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
