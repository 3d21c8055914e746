// What the runtime needs from the program that embeds it. The bindings implement these, and only
// the main thread may call them.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace rcudaenv::host {

// Handles the host's events, and throws if the user has asked to stop or a time limit has passed.
// It may run the user's code, which may call us again, so call it only where no launch or transfer
// is half done.
void check_interrupt();

// The same, for when a launch or transfer is half done. Calls from the user's code are refused.
void check_interrupt_in_flight();

// Whether this call comes from a handler that runs inside another call, which will then continue.
bool is_nested();

// Non-zero while an interrupt is pending. Any thread may read it.
const volatile int* interrupt_flag();

// Destroys the arrays that nothing refers to any more. Finding just the young ones is far quicker.
enum class Garbage { young, all };
void collect_garbage(Garbage which);

// The call from the host that is in progress. A graph has a node for each call.
struct Call {
  unsigned long long number;
  std::string label;  // for the user, or empty
};

const Call& current_call();

// These two run R code, with the same caveat as check_interrupt().
void print(const std::string& text);
enum class Warning { overflow, cut_short };
void warn(Warning which);

struct Settings {
  int threads;               // 0 for every usable core
  int most_threads;          // a cap, whatever `threads` says
  std::size_t memory_limit;  // bytes on each device
  std::size_t cache_size;    // bytes on disk
};

// Reads the host's options, at most once in each call. Throws if one is invalid.
Settings settings();

struct Folders {
  std::string include;    // holds the folder rcudaenv/
  std::string cache;      // may not exist yet; empty if there can be none
  std::string temporary;  // private, and removed with the session
  std::string r_program;
  std::vector<std::string> makefiles;  // those that decide which compiler R names
};

// It runs R code, with the same caveat as check_interrupt().
Folders folders();

}  // namespace rcudaenv::host
