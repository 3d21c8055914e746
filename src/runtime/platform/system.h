// What the operating system says of the process and the machine, and a few of its settings.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace rcudaenv::platform {

// It changes in a forked child.
long process_id();

// The cores that this process may run on, within its cpu_quota().
int usable_cores();

// How many cores' time a container or batch job allows, if there is a limit. `root` is the folder
// that holds `proc` and `sys`.
std::optional<double> cpu_quota(const std::string& root = "");

// A steady clock that is good to a few milliseconds, and takes only nanoseconds to read.
double coarse_seconds();

// In bytes, within the limit of a container or batch job if there is one.
std::size_t total_memory();
std::size_t available_memory();

constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;

// Asks for large pages, which make the first write to a large block several times faster.
void advise_huge_pages(void* data, std::size_t bytes);

// Leaves signals such as Ctrl-C to other threads than the calling one.
void block_signals();

// Has the calling thread read and write numbers as C does, whatever the user's locale.
void use_c_locale();

// R writes a cluster's message in pieces of 4 kB. TCP holds the second back until the first is
// acknowledged, which the other end delays by 40 ms. This turns that off for this process's sockets
// that have `port` at either end. On Windows it does nothing.
void send_at_once(int port);

}  // namespace rcudaenv::platform
