// R's C++17 compiler.
#pragma once

#include <string>
#include <vector>

#include "runtime/platform/files.h"
#include "support/host.h"

namespace rcudaenv::cpu {

// Shell text such as "ccache g++ -std=gnu++17". The first call in a process asks R, which is slow.
std::string compiler_command(const host::Folders& folders);

// Leaves that command in the cache, for compiler_identity() in other processes.
void remember_compiler(const host::Folders& folders);

// Changes with the command and with the programs that it names. It starts nothing: until R has been
// asked, it goes by the answer that an earlier process left in the cache.
std::string compiler_identity(const host::Folders& folders);

// Runs it in `work`, and returns the contents of `product`, or with none what it printed.
std::string run_compiler(const host::Folders& folders, const WorkFolder& work,
                         std::vector<std::string> arguments, const std::string& product = "");

}  // namespace rcudaenv::cpu
