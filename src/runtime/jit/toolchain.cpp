#include "runtime/jit/toolchain.h"

#include <algorithm>
#include <sstream>

#include "runtime/jit/cache.h"
#include "runtime/platform/files.h"
#include "support/sha256.h"

namespace rcudaenv {
namespace {

// Read afresh each time, since the package may be reinstalled under a running process.
std::string folder_digest(const fs::path& folder) {
  std::vector<fs::path> entries = list_folder(folder);
  std::sort(entries.begin(), entries.end());
  std::string contents;
  for (const fs::path& entry : entries) {
    std::error_code error;
    contents += entry.filename().string() + '\0' +
                (fs::is_directory(entry, error) ? folder_digest(entry) : read_file(entry)) + '\0';
  }
  return sha256(contents);
}

}  // namespace

std::shared_ptr<const Module> build_module(Toolchain& toolchain, const std::string& source,
                                           const host::Folders& folders) {
  const Cache cache(folders);
  const std::string code = folder_digest(folders.include) + sha256(source);
  const auto load_cached = [&]() -> std::shared_ptr<const Module> {
    const auto image = cache.find(code + toolchain.identity());
    try {
      return image ? toolchain.load(*image) : nullptr;
    } catch (const Error&) {
      return nullptr;  // it may come from another machine that shares the home folder
    }
  };

  if (auto module = load_cached()) return module;
  toolchain.prepare();
  if (auto module = load_cached()) return module;

  const std::string key = code + toolchain.identity();
  const std::string image = toolchain.compile(source);
  auto module = toolchain.load(image);
  cache.store(key, image);
  return module;
}

std::string first_lines(const std::string& log) {
  constexpr int most_lines = 8;
  constexpr std::size_t most_bytes = 240;
  std::istringstream lines(log);
  std::string text;
  std::string line;
  for (int count = 0; count < most_lines && std::getline(lines, line); ++count) {
    if (line.size() > most_bytes) {
      std::size_t end = most_bytes;
      while (end > 0 && (line[end] & 0xc0) == 0x80) --end;  // not inside a UTF-8 character
      line = line.substr(0, end) + "...";
    }
    if (!line.empty()) text += "\n" + line;
  }
  return text;
}

// NVRTC has none of these, and the host's would differ from machine to machine.
std::string with_prelude(const UserSource& source, const WorkFolder& folder) {
  for (const std::string name :
       {"assert", "float", "limits", "math", "stddef", "stdint", "stdio", "stdlib", "string"}) {
    const char* contents = name == "stdint" ? "#include <rcudaenv/cuda_c/integers.h>\n" : "\n";
    folder.write(name + ".h", contents);
    folder.write("c" + name, contents);
  }
  for (const char* name : {"stdbool.h", "cuda.h", "cuda_runtime.h", "device_launch_parameters.h"}) {
    folder.write(name, "\n");
  }
  return "#include <rcudaenv/cuda_c/prelude.h>\n" + source.code + "\n";
}

std::vector<std::string> names_to_bind(const std::vector<std::string>& found,
                                       const std::vector<std::string>& asked) {
  std::vector<std::string> names;
  for (const std::string& name : found) {
    if (std::count(found.begin(), found.end(), name) == 1) names.push_back(name);
  }
  names.insert(names.end(), asked.begin(), asked.end());
  return names;
}

}  // namespace rcudaenv
