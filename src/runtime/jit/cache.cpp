// An entry is a file named by the SHA-256 of its key. It holds a checksum of that name and the
// value, and then the value. Its date is that of its last use.
#include "runtime/jit/cache.h"

#include <algorithm>
#include <cstdint>

#include "support/sha256.h"

namespace rcudaenv {
namespace {

struct Entry {
  fs::path file;
  fs::file_time_type used;
  std::uintmax_t bytes;
};

// With the drafts that killed processes left, and without files that aren't ours.
std::vector<Entry> entries_in(const fs::path& folder) {
  std::vector<Entry> entries;
  for (const fs::path& file : list_folder(folder)) {
    const std::string name = file.filename().string() + ".";
    if (name.find_first_not_of("0123456789abcdef") != sha256_length) continue;
    std::error_code error;
    const auto used = fs::last_write_time(file, error);
    const auto bytes = fs::file_size(file, error);
    if (!error) entries.push_back({file, used, bytes});
  }
  return entries;
}

void remove_file(const fs::path& file) {
  std::error_code ignored;
  fs::remove(file, ignored);
}

void evict(const fs::path& folder, std::size_t limit) {
  std::vector<Entry> entries = entries_in(folder);
  std::sort(entries.begin(), entries.end(),
            [](const Entry& x, const Entry& y) { return x.used > y.used; });
  std::uintmax_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.bytes;
    if (total > limit) remove_file(entry.file);
  }
}

// The system's own stamp on a write is too coarse to order it among reads.
void mark_used(const fs::path& file) {
  std::error_code ignored;
  fs::last_write_time(file, fs::file_time_type::clock::now(), ignored);
}

// A rename is atomic, so a reader sees the whole entry or none.
bool publish(const fs::path& file, const std::string& contents) {
  const fs::path draft = file.string() + "." + unique_name();
  if (write_private_file(draft, contents)) {
    mark_used(draft);
    std::error_code error;
    fs::rename(draft, file, error);
    if (!error) return true;
  }
  remove_file(draft);
  return false;
}

}  // namespace

Cache::Cache(const host::Folders& folders) {
  if (!folders.cache.empty()) folders_.emplace_back(folders.cache);
  folders_.push_back(fs::path(folders.temporary) / "rcudaenv-kernels");
}

std::optional<std::string> Cache::find(const std::string& key) const {
  const std::string name = sha256(key);
  for (const fs::path& folder : folders_) {
    if (!is_private_folder(folder)) continue;
    const std::string contents = read_private_file(folder / name);
    if (contents.size() < sha256_length) continue;
    std::string value = contents.substr(sha256_length);
    if (contents.compare(0, sha256_length, sha256(name + value)) != 0) continue;
    mark_used(folder / name);
    return value;
  }
  return std::nullopt;
}

void Cache::store(const std::string& key, const std::string& value) const {
  const std::string name = sha256(key);
  const std::string contents = sha256(name + value) + value;
  const std::size_t limit = host::settings().cache_size;
  for (const fs::path& folder : folders_) {
    if (!make_private_folder(folder)) continue;
    if (contents.size() <= limit && !publish(folder / name, contents)) continue;
    evict(folder, limit);
    return;
  }
}

void Cache::clear() const {
  for (const fs::path& folder : folders_) {
    for (const Entry& entry : entries_in(folder)) remove_file(entry.file);
  }
}

fs::path Cache::writable_folder() const {
  for (const fs::path& folder : folders_) {
    if (could_write_privately(folder)) return folder;
  }
  return {};
}

}  // namespace rcudaenv
