// Compiled code on disk, shared by all of a user's processes without locks.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/platform/files.h"
#include "support/host.h"

namespace rcudaenv {

// Trouble with the disk is never an error here: it only costs a compilation.
class Cache {
 public:
  explicit Cache(const host::Folders& folders);

  std::optional<std::string> find(const std::string& key) const;

  // Then evicts the entries that were used least recently, to stay within the size limit.
  void store(const std::string& key, const std::string& value) const;

  void clear() const;

  // Where store() would write, or empty if nowhere. It may not exist yet.
  fs::path writable_folder() const;

 private:
  std::vector<fs::path> folders_;  // the lasting one, then the session's
};

}  // namespace rcudaenv
