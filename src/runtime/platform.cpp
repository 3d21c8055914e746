#include "runtime/platform.h"

#include <algorithm>
#include <csignal>
#include <fstream>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#ifdef _WIN32
#include <windows.h>
#else
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>
#endif
#ifdef __linux__
#include <sched.h>
#endif

namespace rcudaenv::platform {
namespace {

// The number after `key` in a file of lines like "key 123", or with no key the file's first word.
std::optional<std::size_t> read_number(const std::string& path, const std::string& key = "") {
  std::ifstream file(path);
  std::string word;
  while (word != key && file >> word) {
  }
  std::size_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

// A Linux control group that limits this process's memory.
struct MemoryGroup {
  std::size_t limit;
  std::string usage_file;
  std::string statistics_file;
  std::string key_prefix;

  // Cached files count as usage, but the kernel drops them when it must.
  std::size_t available() const {
    const std::size_t cached =
        read_number(statistics_file, key_prefix + "active_file").value_or(0) +
        read_number(statistics_file, key_prefix + "inactive_file").value_or(0);
    const std::size_t usage = read_number(usage_file).value_or(0);
    return limit - std::min(limit, usage - std::min(usage, cached));
  }
};

// /proc/self/cgroup has a line "N:memory:/path" in version 1, and "0::/path" in version 2. A limit
// may be set at any level of the path.
std::vector<MemoryGroup> find_memory_groups() {
  std::vector<MemoryGroup> groups;
  std::ifstream file("/proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {
    const bool old = line.find(":memory:/") != std::string::npos;
    if (!old && line.rfind("0::/", 0) != 0) continue;
    const std::string path = line.substr(line.find('/')) + "/";
    for (auto end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
      const std::string stem =
          (old ? "/sys/fs/cgroup/memory" : "/sys/fs/cgroup") + path.substr(0, end) + "/memory.";
      if (const auto limit = read_number(stem + (old ? "limit_in_bytes" : "max"))) {
        groups.push_back({*limit, stem + (old ? "usage_in_bytes" : "current"), stem + "stat",
                          old ? "total_" : ""});
      }
    }
  }
  return groups;
}

std::size_t physical_memory() {
#ifdef _WIN32
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  GlobalMemoryStatusEx(&status);
  return status.ullTotalPhys;
#else
  return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
#endif
}

}  // namespace

long process_id() {
#ifdef _WIN32
  return static_cast<long>(GetCurrentProcessId());
#else
  // It is asked before every call of CUDA, and a system call can take as long as that.
  static long id = 0;
  if (id == 0) {
    id = getpid();
    pthread_atfork(nullptr, nullptr, [] { id = getpid(); });
  }
  return id;
#endif
}

int usable_cores() {
#ifdef __linux__
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

std::size_t total_memory() {
  std::size_t bytes = physical_memory();
  for (const MemoryGroup& group : find_memory_groups()) bytes = std::min(bytes, group.limit);
  return bytes;
}

std::size_t available_memory() {
  const auto kibibytes = read_number("/proc/meminfo", "MemAvailable:");
  std::size_t bytes = kibibytes ? *kibibytes * 1024 : physical_memory();
  for (const MemoryGroup& group : find_memory_groups()) bytes = std::min(bytes, group.available());
  return bytes;
}

void advise_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (std::align(huge_page_bytes, huge_page_bytes, data, bytes) != nullptr) {
    madvise(data, bytes / huge_page_bytes * huge_page_bytes, MADV_HUGEPAGE);
  }
#endif
}

void block_signals() {
#ifndef _WIN32
  sigset_t signals;
  sigfillset(&signals);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
#endif
}

}  // namespace rcudaenv::platform
