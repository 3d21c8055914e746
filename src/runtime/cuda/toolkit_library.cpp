#include "runtime/cuda/toolkit_library.h"

#include <cuda_runtime_api.h>

#include <list>

#include "build_config.h"
#include "support/error.h"

namespace rcudaenv::cuda {

int major_version() { return CUDART_VERSION / 1000; }

fs::path ToolkitLibrary::find(const std::string& name) {
  std::vector<fs::path> folders;
  if (*build::cuda_library_folder != '\0') folders.emplace_back(build::cuda_library_folder);
  for (const fs::path& home : folders_in_variable("CUDA_HOME")) {
    folders.insert(folders.end(), {home / "lib64", home / "lib"});
  }
  for (const fs::path& folder : folders_in_variable("LD_LIBRARY_PATH")) folders.push_back(folder);

  for (const fs::path& folder : folders) {
    if (!file_stamp(folder / name).empty()) return folder / name;
  }
  return name;
}

ToolkitLibrary::ToolkitLibrary(const char* title, const char* purpose, const fs::path& file)
    : title_(title), purpose_(purpose) {
  platform::Library library(file);
  if (!library) give_up(library.problem());
  static auto& opened = *new std::list<platform::Library>;
  library_ = &opened.emplace_back(std::move(library));
}

void ToolkitLibrary::give_up(const std::string& reason) const {
  throw Error(
      ErrorKind::device, "Can't open " + title_ + ", which " + purpose_ + ": " + reason + ".",
      "Install " + title_ + " from the CUDA " + std::to_string(major_version()) +
          R"( toolkit and set `CUDA_HOME` to the toolkit's folder, or use `device = "cpu"`.)");
}

}  // namespace rcudaenv::cuda
