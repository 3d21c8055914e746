// The toolkit's shared libraries, which are opened on first use. Their functions are declared by
// those who use them, so that the package builds with a toolkit that was installed without them.
#pragma once

#include <string>

#include "runtime/platform/files.h"
#include "runtime/platform/library.h"

namespace rcudaenv::cuda {

// Of the CUDA runtime. Only libraries of the same are sure to work with it.
int major_version();

class ToolkitLibrary {
 public:
  // Opens `file`, and never closes it, since interrupted work may still be running in it. An error
  // names it by its `title` and `purpose`, as in "NVRTC, which compiles code for the GPU".
  ToolkitLibrary(const char* title, const char* purpose, const fs::path& file);

  // In the toolkit's likely folders, or else the bare name, for the loader to look for.
  static fs::path find(const std::string& name);

  void* symbol(const char* name) const { return library_->symbol(name); }

  template <class Function>
  void bind(const char* name, Function& function) const {
    function = reinterpret_cast<Function>(symbol(name));
    if (function == nullptr) give_up(std::string("it has no ") + name);
  }

 private:
  [[noreturn]] void give_up(const std::string& reason) const;

  std::string title_;
  std::string purpose_;
  const platform::Library* library_ = nullptr;
};

}  // namespace rcudaenv::cuda
