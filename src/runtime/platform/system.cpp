#include "runtime/platform/system.h"

#include <algorithm>
#include <chrono>
#include <clocale>
#include <cmath>
#include <csignal>
#include <ctime>
#include <fstream>
#include <memory>
#include <thread>
#include <vector>

#ifdef _WIN32
#include <windows.h>
#else
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/socket.h>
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

struct ControlGroup {
  std::string stem;  // of the controller's files, such as "/sys/fs/cgroup/memory."
  bool is_old;       // of version 1
};

// This process's groups and all above them, since a limit may be set at any level. A line of
// /proc/self/cgroup is "N:cpu,cpuacct:/path" in version 1, and "0::/path" in version 2.
std::vector<ControlGroup> control_groups(const std::string& controller, const std::string& root) {
  std::vector<ControlGroup> groups;
  std::ifstream file(root + "/proc/self/cgroup");
  for (std::string number, names, path; std::getline(file, number, ':') &&
                                        std::getline(file, names, ':') &&
                                        std::getline(file, path);) {
    const bool is_old = !names.empty();
    if (is_old && (',' + names + ',').find(',' + controller + ',') == std::string::npos) continue;
    const std::string mount = root + "/sys/fs/cgroup" + (is_old ? '/' + controller : "");
    path += '/';
    for (auto end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
      groups.push_back({mount + path.substr(0, end + 1).append(controller).append("."), is_old});
    }
  }
  return groups;
}

std::vector<MemoryGroup> find_memory_groups() {
  std::vector<MemoryGroup> groups;
  for (const auto& [stem, is_old] : control_groups("memory", "")) {
    if (const auto limit = read_number(stem + (is_old ? "limit_in_bytes" : "max"))) {
      groups.push_back({*limit, stem + (is_old ? "usage_in_bytes" : "current"), stem + "stat",
                        is_old ? "total_" : ""});
    }
  }
  return groups;
}

int cores_in_reach() {
#ifdef __linux__
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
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
  static const double quota = std::ceil(cpu_quota().value_or(HUGE_VAL));
  return static_cast<int>(std::min<double>(cores_in_reach(), quota));
}

// A group may run for `quota` microseconds in each `period`. No limit is "max", or -1 in version 1.
std::optional<double> cpu_quota(const std::string& root) {
  std::optional<double> least;
  for (const auto& [stem, is_old] : control_groups("cpu", root)) {
    double quota = 0;
    double period = 0;
    if (is_old) {
      std::ifstream(stem + "cfs_quota_us") >> quota;
      std::ifstream(stem + "cfs_period_us") >> period;
    } else {
      std::ifstream(stem + "max") >> quota >> period;
    }
    if (quota > 0 && period > 0) least = std::min(least.value_or(HUGE_VAL), quota / period);
  }
  return least;
}

double coarse_seconds() {
#ifdef CLOCK_MONOTONIC_COARSE
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
#else
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
#endif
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

void use_c_locale() {
#ifdef __linux__
  static auto* const locale = newlocale(LC_ALL_MASK, "C", nullptr);
  uselocale(locale);
#endif
}

// R's sockets are IPv4, and numbered low enough for select().
void send_at_once([[maybe_unused]] int port) {
#ifndef _WIN32
  for (int socket = 0; socket < FD_SETSIZE; ++socket) {
    for (const auto read_end : {getsockname, getpeername}) {
      sockaddr_in end{};
      socklen_t size = sizeof end;
      const bool is_read = read_end(socket, reinterpret_cast<sockaddr*>(&end), &size) == 0;
      const int yes = 1;
      if (is_read && end.sin_family == AF_INET && ntohs(end.sin_port) == port)
        setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
    }
  }
#endif
}

}  // namespace rcudaenv::platform
