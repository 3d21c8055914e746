// SHA-256, which names and checks the entries of the kernel cache.
#pragma once

#include <cstddef>
#include <string>

namespace rcudaenv {

constexpr std::size_t sha256_length = 64;

// In lower-case hexadecimal.
std::string sha256(std::string message);

}  // namespace rcudaenv
