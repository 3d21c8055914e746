// Files that other processes may change or remove at any moment.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace rcudaenv {

namespace fs = std::filesystem;

// These three give nothing for what is missing.
std::vector<fs::path> list_folder(const fs::path& folder);
std::string read_file(const fs::path& file);
std::vector<fs::path> folders_in_variable(const char* name);  // such as PATH

// Changes when the file is replaced, as by an upgrade. It is empty if there is no such file.
std::string file_stamp(const fs::path& file);

// Not used before by this or any other process, even on another machine.
std::string unique_name();

// A new private folder inside `parent`, which is removed with all that it holds.
class WorkFolder {
 public:
  explicit WorkFolder(const fs::path& parent);
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;
  ~WorkFolder();

  const fs::path& path() const { return path_; }
  fs::path write(const std::string& name, const std::string& contents) const;

 private:
  fs::path path_;
};

}  // namespace rcudaenv
