// How a device turns source into a Module.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include "runtime/jit/user_code.h"
#include "support/error.h"
#include "support/host.h"

namespace rcudaenv {

// A source that starts with this has several large kernels, which may be compiled side by side.
constexpr const char* many_kernels_mark = "// Many kernels\n";

// A compiler has refused the code.
struct CompilerError : Error {
  CompilerError(const Error& error, std::string messages)
      : Error(error), log(std::move(messages)) {}

  std::string log;
};

class Toolchain {
 public:
  virtual ~Toolchain() = default;

  // All that decides an image, other than source and headers: compiler, options and architecture.
  // It must be quick, so it may be a guess until prepare() has run.
  virtual std::string identity() = 0;

  // Does the slow set-up, which is skipped if the cache already has the image.
  virtual void prepare() {}

  // The image: a shared object, a cubin or PTX. The user can interrupt it.
  virtual std::string compile(const std::string& source) = 0;

  virtual std::shared_ptr<const Module> load(const std::string& image) = 0;

  virtual UserCode build_cuda_c(const UserSource& source) = 0;

  // PTX, a cubin or a fatbin. It finds each of `symbols`, and whether that is a kernel.
  virtual UserCode load_binary(const std::string& image, std::vector<UserSymbol> symbols) = 0;

  // Empty on a CPU.
  virtual std::string ptx_of(const std::string& /*source*/) { return ""; }
};

// Loads the image from the cache, or compiles it and leaves it there.
std::shared_ptr<const Module> build_module(Toolchain& toolchain, const std::string& source,
                                           const host::Folders& folders);

// The start of a compiler's messages, to quote in an error.
std::string first_lines(const std::string& log);

}  // namespace rcudaenv
