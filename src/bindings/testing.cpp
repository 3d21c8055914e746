// Entry points that only the tests call, to reach compilers, modules and the platform.
#include <memory>

#include "bindings/bindings.h"
#include "runtime/cuda/nvrtc.h"
#include "runtime/platform/system.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;

namespace {

struct LoadedModule {
  Device* device;
  std::shared_ptr<const Module> module;
};

using ModulePointer = Rcpp::XPtr<LoadedModule>;

}  // namespace

// [[Rcpp::export(rng = false)]]
bool cpp_has_nvrtc() {
  try {
    nvrtc::version();
    return true;
  } catch (const Error&) {
    return false;
  }
}

// [[Rcpp::export(rng = false)]]
double cpp_cpu_quota(const std::string& root) {
  return platform::cpu_quota(root).value_or(R_PosInf);
}

// The assembler's report of registers and spills. `architecture` is a number such as 90.
// [[Rcpp::export(rng = false)]]
std::string cpp_compile_cuda(const std::string& source, int architecture) {
  return guarded([&] {
    return nvrtc::compile({source, architecture, {host::folders().include}, {"--ptxas-options=-v"}})
        .log;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_load_module(const std::string& source, const std::string& device) {
  return guarded([&] {
    Device& chosen = device_named(device);
    return ModulePointer(new LoadedModule{&chosen, chosen.load(source)});
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_release_module(SEXP module) { ModulePointer(module).release(); }

// [[Rcpp::export(rng = false)]]
bool cpp_same_module(SEXP x, SEXP y) {
  return ModulePointer(x)->module == ModulePointer(y)->module;
}

// Runs `blocks` blocks of one thread. The kernel's one argument points to a zero for each.
// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_run_module(SEXP module, const std::string& name, int blocks) {
  return guarded([&] {
    const LoadedModule& loaded = *ModulePointer(module);
    Device& device = *loaded.device;
    const Kernel kernel = loaded.module->kernel(name);
    if (loaded.module->blocks_per_multiprocessor(kernel, 1) < 1) {
      throw Error(ErrorKind::device, "The kernel doesn't fit on the device.");
    }

    std::vector<double> values(static_cast<std::size_t>(blocks), 1);
    const std::size_t bytes = bytes_of(ElementType::float64, blocks);
    const Buffer buffer = device.allocate(bytes);
    void* data = buffer.get();
    device.upload(data, values.data(), bytes);  // fresh memory may be zero by chance
    device.fill_zero(data, bytes);
    const void* arguments[] = {&data};
    device.launch(kernel, LaunchShape{blocks, 1}.grid(), {arguments});
    device.wait();
    device.download(values.data(), data, bytes);
    return values;
  });
}
