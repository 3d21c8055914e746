// A base for classes that own a resource or are known by their address.
#pragma once

namespace rcudaenv {

struct NonCopyable {
  NonCopyable() = default;
  NonCopyable(const NonCopyable&) = delete;
  NonCopyable& operator=(const NonCopyable&) = delete;
};

}  // namespace rcudaenv
