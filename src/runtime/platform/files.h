// Files that other processes may change or remove at any moment, and files that only we may.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "support/noncopyable.h"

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
class WorkFolder : NonCopyable {
 public:
  explicit WorkFolder(const fs::path& parent);
  ~WorkFolder();

  const fs::path& path() const { return path_; }
  fs::path write(const std::string& name, const std::string& contents) const;

 private:
  fs::path path_;
};

// No other user can have changed a private file or folder, so code in it is safe to run. On Windows
// that is left to the permissions that a user's folders inherit.
bool is_private_folder(const fs::path& folder);

// Creates it and its parents if need be, and returns whether it is then a private folder.
bool make_private_folder(const fs::path& folder);

// Whether it is, or could be made, a private folder that takes new files. It changes nothing.
bool could_write_privately(const fs::path& folder);

// Empty if the file is missing or not private.
std::string read_private_file(const fs::path& file);

// The file must be new. Returns whether all was written.
bool write_private_file(const fs::path& file, const std::string& contents);

}  // namespace rcudaenv
