#include "runtime/platform/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <random>
#include <sstream>

#include "runtime/platform/system.h"
#include "support/error.h"

namespace rcudaenv {
namespace {

Error cannot_write(const fs::path& folder) {
  return {ErrorKind::device, "Can't write to the folder \"" + folder.string() + "\".",
          "Free some space there, or restart R with `TMPDIR` set to another folder."};
}

#ifdef _WIN32
constexpr char path_list_separator = ';';
constexpr int open_flags = O_BINARY | O_NOINHERIT;

bool is_private(const struct stat& /*status*/) { return true; }
void make_folder(const std::string& path) { mkdir(path.c_str()); }
#else
constexpr char path_list_separator = ':';
// Opening a named pipe would block.
constexpr int open_flags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;

bool is_private(const struct stat& status) {
  return status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}
void make_folder(const std::string& path) { mkdir(path.c_str(), 0700); }
#endif

struct FileCloser {
  void operator()(std::FILE* file) const noexcept { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, FileCloser>;

File open_file(const fs::path& path, int flags, const char* mode) {
  const int descriptor = open(path.string().c_str(), flags | open_flags, 0600);
  if (descriptor < 0) return nullptr;
  File file(fdopen(descriptor, mode));
  if (!file) close(descriptor);
  return file;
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
  for (std::string folder; std::getline(list, folder, path_list_separator);) {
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
  if (!make_private_folder(path_)) throw cannot_write(parent);
}

WorkFolder::~WorkFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path WorkFolder::write(const std::string& name, const std::string& contents) const {
  fs::path file = path_ / name;
  if (!write_private_file(file, contents)) throw cannot_write(path_.parent_path());
  return file;
}

bool is_private_folder(const fs::path& folder) {
  struct stat status {};
  return stat(folder.string().c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         is_private(status);
}

bool make_private_folder(const fs::path& folder) {
  fs::path partial;
  for (const auto& part : folder) make_folder((partial /= part).string());
  return is_private_folder(folder);
}

bool could_write_privately(const fs::path& folder) {
  std::error_code ignored;
  fs::path existing = folder;
  while (existing.has_relative_path() && !fs::exists(existing, ignored)) {
    existing = existing.parent_path();
  }
  const bool suitable =
      existing == folder ? is_private_folder(folder) : fs::is_directory(existing, ignored);
  return suitable && access(existing.string().c_str(), W_OK) == 0;
}

// It checks the open file, because the name may come to mean another one.
std::string read_private_file(const fs::path& file) {
  const File opened = open_file(file, O_RDONLY, "rb");
  struct stat status {};
  if (!opened || fstat(fileno(opened.get()), &status) != 0) return "";
  if (!S_ISREG(status.st_mode) || !is_private(status)) return "";
  std::string contents(static_cast<std::size_t>(status.st_size), '\0');
  contents.resize(std::fread(contents.data(), 1, contents.size(), opened.get()));
  return contents;
}

bool write_private_file(const fs::path& file, const std::string& contents) {
  File opened = open_file(file, O_WRONLY | O_CREAT | O_EXCL, "wb");
  return opened &&
         std::fwrite(contents.data(), 1, contents.size(), opened.get()) == contents.size() &&
         std::fclose(opened.release()) == 0;
}

}  // namespace rcudaenv
