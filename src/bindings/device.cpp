// What R can ask about devices, their compilers and the kernel cache.
#include "runtime/cpu/device.h"

#include <chrono>

#include "bindings/bindings.h"
#include "build_config.h"
#include "likelihood/loaded_row.h"
#include "runtime/cpu/host_compiler.h"
#include "runtime/cuda/gpus.h"
#include "runtime/cuda/nvrtc.h"
#include "runtime/jit/cache.h"
#include "runtime/platform/parallel.h"
#include "runtime/platform/system.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;
using Rcpp::Named;

Device& bindings::device_named(const std::string& id) {
  return id == "cpu" ? cpu_device() : gpu_device(std::stoi(id.substr(id.find(':') + 1)));
}

// Why the device can't be used and the cure, or nothing if it can.
// [[Rcpp::export(rng = false)]]
std::vector<std::string> cpp_device_problem(const std::string& device) {
  try {
    device_named(device);
    return {};
  } catch (const Error& error) {
    return {error.what(), error.cure};
  }
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_gpus() {
  std::vector<GpuProperties> gpus;
  try {
    gpus = visible_gpus();
  } catch (const Error&) {
    // No rows. cpp_device_problem() gives the reason.
  }
  using Gpu = GpuProperties;
  return Rcpp::List::create(
      Named("name") = transformed(gpus, &Gpu::name),
      Named("compute_capability") = transformed(gpus, &Gpu::compute_capability),
      Named("memory") = transformed(gpus, &Gpu::memory),
      Named("multiprocessors") = transformed(gpus, &Gpu::multiprocessors),
      Named("max_threads_per_block") = transformed(gpus, &Gpu::max_threads_per_block),
      Named("max_threads_per_multiprocessor") =
          transformed(gpus, &Gpu::max_threads_per_multiprocessor),
      Named("shared_memory_per_block") = transformed(gpus, &Gpu::shared_memory_per_block),
      Named("shared_memory_per_multiprocessor") =
          transformed(gpus, &Gpu::shared_memory_per_multiprocessor));
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_setup() {
  return guarded([] {
    return Rcpp::List::create(Named("toolkit") = build::cuda_version,
                              Named("architectures") = build::cuda_architectures,
                              Named("driver") = driver_version(), Named("threads") = thread_count(),
                              Named("simd") = simd_name(cpu_device().info().target));
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_memory(const std::string& device) {
  return guarded([&] {
    Device& chosen = device_named(device);
    const MemoryUse use = chosen.memory_use();
    return Rcpp::List::create(Named("used") = use.used, Named("reserved") = use.reserved,
                              Named("free") = use.free,
                              Named("total") = chosen.info().total_memory);
  });
}

// [[Rcpp::export(rng = false)]]
int cpp_threads() { return guarded(thread_count); }

// [[Rcpp::export(rng = false)]]
void cpp_send_at_once(int port) { platform::send_at_once(port); }

// [[Rcpp::export(rng = false)]]
double cpp_room(const std::string& device, double wanted) {
  return guarded([&] {
    return static_cast<double>(device_named(device).room(static_cast<std::size_t>(wanted)));
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_check_host_memory(double bytes) {
  guarded([&] { check_host_memory(bytes); }, Options::read_on_demand);
}

// [[Rcpp::export(rng = false)]]
bool cpp_has_watchdog(const std::string& device) {
  return guarded([&] { return device_named(device).info().has_watchdog; });
}

// [[Rcpp::export(rng = false)]]
void cpp_synchronize(const std::string& device) {
  guarded([&] { device_named(device).wait_for_all_streams(); });
}

// Waits for every GPU, and then reads a clock in seconds.
// [[Rcpp::export(rng = false)]]
double cpp_settled_time() {
  return guarded([] {
    for (Device* gpu : open_gpus()) gpu->wait_for_all_streams();
    const auto now = std::chrono::steady_clock::now().time_since_epoch();
    return std::chrono::duration<double>(now).count();
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_cache_clear() {
  guarded([] {
    forget_recent_rows();
    Cache(host::folders()).clear();
  });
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
