// What R can ask about compilers and the cache.
#include <vector>

#include "bindings/bindings.h"
#include "runtime/cpu/host_compiler.h"
#include "runtime/cuda/nvrtc.h"
#include "runtime/jit/cache.h"
#include "support/host.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;

// [[Rcpp::export(rng = false)]]
void cpp_cache_clear() {
  guarded([] { Cache(host::folders()).clear(); });
}

// [[Rcpp::export(rng = false)]]
std::string cpp_cache_folder() {
  return guarded([] { return Cache(host::folders()).writable_folder().string(); });
}

// The command, and what it says of its version.
// [[Rcpp::export(rng = false)]]
std::vector<std::string> cpp_host_compiler() {
  return guarded([] {
    const host::Folders folders = host::folders();
    const WorkFolder work(folders.temporary);
    const std::string version = cpu::run_compiler(folders, work, {"--version"});
    return std::vector<std::string>{cpu::compiler_command(folders), version};
  });
}

// [[Rcpp::export(rng = false)]]
std::string cpp_nvrtc_version() { return guarded(nvrtc::version); }
