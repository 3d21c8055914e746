#include "runtime/platform/files.h"

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>

#include "runtime/platform/private_files.h"
#include "runtime/platform/system.h"
#include "support/error.h"

namespace rcudaenv {
namespace {

Error cannot_write(const fs::path& folder) {
  return {ErrorKind::device, "Can't write to the folder \"" + folder.string() + "\".",
          "Free some space there, or restart R with `TMPDIR` set to another folder."};
}

}  // namespace

std::vector<fs::path> list_folder(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    paths.push_back(entry->path());
  }
  return paths;
}

std::string read_file(const fs::path& file) {
  std::ostringstream contents;
  contents << std::ifstream(file, std::ios::binary).rdbuf();
  return contents.str();
}

std::vector<fs::path> folders_in_variable(const char* name) {
  const char* value = std::getenv(name);
  std::istringstream list(value != nullptr ? value : "");
  std::vector<fs::path> folders;
  for (std::string folder; std::getline(list, folder, platform::path_list_separator);) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  return folders;
}

std::string file_stamp(const fs::path& file) {
  std::error_code error;
  const auto size = fs::file_size(file, error);
  if (error) return "";
  const auto time = fs::last_write_time(file, error).time_since_epoch().count();
  return fs::canonical(file, error).string() + " " + std::to_string(size) + " " +
         std::to_string(static_cast<long long>(time)) + "\n";
}

std::string unique_name() {
  static const unsigned session = std::random_device()();
  static auto count =
      static_cast<long long>(std::chrono::system_clock::now().time_since_epoch().count());
  return std::to_string(session) + "-" + std::to_string(platform::process_id()) + "-" +
         std::to_string(++count);
}

WorkFolder::WorkFolder(const fs::path& parent) : path_(parent / ("work-" + unique_name())) {
  if (!platform::make_private_folder(path_)) throw cannot_write(parent);
}

WorkFolder::~WorkFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path WorkFolder::write(const std::string& name, const std::string& contents) const {
  fs::path file = path_ / name;
  if (!platform::write_private_file(file, contents)) throw cannot_write(path_.parent_path());
  return file;
}

}  // namespace rcudaenv
