// Links and loads shared libraries. R's dyn.load() won't do, since it is limited to about 600.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace rcudaenv::platform {

class Library {
 public:
  // A bare name is looked for on the loader's paths. If it fails, problem() says why.
  explicit Library(const std::filesystem::path& file);

  explicit operator bool() const { return handle_ != nullptr; }
  const std::string& problem() const { return problem_; }

  // Null if there is none.
  void* symbol(const char* name) const;

 private:
  struct Closer {
    void operator()(void* handle) const noexcept;
  };

  std::unique_ptr<void, Closer> handle_;
  std::string problem_;
};

// The library that `address` lies in, or empty if unknown.
std::filesystem::path library_holding(const void* address);

// What follows the source in a compiler's command, to link a library that needs only libm and libc.
std::vector<std::string> link_flags();

#ifdef _WIN32
constexpr bool can_remove_loaded_library = false;
#else
constexpr bool can_remove_loaded_library = true;
#endif

// Windows adds its own suffix to a name that has none. Other systems don't mind this one.
constexpr const char* library_file = "kernels.dll";

}  // namespace rcudaenv::platform
