#include "runtime/jit/user_code.h"

#include <algorithm>

namespace rcudaenv {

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
