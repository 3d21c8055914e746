#include "runtime/cuda/toolchain.h"

#include <string>
#include <utility>

#include "runtime/cuda/cuda_c.h"
#include "runtime/cuda/current_gpu.h"
#include "runtime/cuda/health.h"
#include "runtime/cuda/nvrtc.h"

namespace rcudaenv::cuda {
namespace {

class CudaModule final : public Module {
 public:
  CudaModule(ModuleHome& home, const std::string& image) : home_(&home) {
    const OnGpu selected = select_gpu(home.index);
    code_ = load_code(image);
  }

  ~CudaModule() override { home_->retire(std::move(code_)); }

  const Code& code() const { return code_; }

  Kernel kernel(const std::string& name) const override {
    const OnGpu selected = select_gpu(home_->index);
    Kernel found = find_kernel(code_, name);
    if (found.entry == nullptr) throw no_such_kernel(name);
    found.module = this;
    return found;
  }

  void* variable(const std::string& name) const override {
    const OnGpu selected = select_gpu(home_->index);
    void* address = find_variable(code_, name).address;
    if (address != nullptr) return address;
    throw Error(ErrorKind::argument, "The compiled code has no variable `" + name + "`.");
  }

  int blocks_per_multiprocessor(Kernel kernel, int threads,
                                std::size_t shared_bytes) const override {
    const OnGpu selected = select_gpu(home_->index);
    return occupancy(kernel, threads, shared_bytes);
  }

  std::optional<KernelFacts> facts(Kernel kernel) const override {
    const OnGpu selected = select_gpu(home_->index);
    return facts_of(kernel);
  }

  void allow_shared_memory(Kernel kernel, std::size_t dynamic_bytes) const override {
    const OnGpu selected = select_gpu(home_->index);
    set_shared_limit(kernel, dynamic_bytes);
  }

 private:
  ModuleHome* home_;
  Code code_;
};

void check_signature(const UserSymbol& symbol) {
  const auto actual = parameter_sizes(symbol.kernel);
  if (!actual ||
      *actual == transformed(symbol.types, [](CType x) -> std::size_t { return x.size(); }))
    return;
  std::string sizes;
  for (const std::size_t size : *actual)
    sizes += (sizes.empty() ? "" : ", ") + std::to_string(size);
  throw Error(ErrorKind::argument, "`signature` doesn't fit the kernel `" + symbol.name + "`.", "",
              sizes.empty() ? "It has no parameters." : "Its parameters have " + sizes + " bytes.");
}

void bind_in_binary(const CudaModule& module, UserSymbol& symbol) {
  std::string lowered = symbol.name;
  for (const std::string& name : lowered_kernel_names(module.code())) {
    if (source_name(name) == symbol.name) lowered = name;
  }
  symbol.is_kernel = find_kernel(module.code(), lowered).entry != nullptr;
  if (symbol.is_kernel) {
    symbol.kernel = module.kernel(lowered);
    return check_signature(symbol);
  }
  const Variable variable = find_variable(module.code(), symbol.name);
  if (variable.address == nullptr || symbol.types.size() != 1) {
    throw Error(ErrorKind::argument, "The compiled code has no kernel `" + symbol.name + "`.");
  }
  symbol.address = variable.address;
  symbol.types[0].is_pointer = false;
  symbol.types[0].count = static_cast<i64>(variable.bytes) / symbol.types[0].bytes;
}

class CudaToolchain final : public Toolchain {
 public:
  CudaToolchain(ModuleHome& home, host::Folders folders)
      : home_(&home), folders_(std::move(folders)) {}

  std::string identity() override {
    return nvrtc::identity() + std::to_string(home_->architecture);
  }

  std::string compile(const std::string& source) override {
    return nvrtc::compile({source, home_->architecture, {folders_.include}}).image;
  }

  std::shared_ptr<const Module> load(const std::string& image) override {
    return std::make_shared<CudaModule>(*home_, image);
  }

  // NVRTC doesn't say which files it read, so no cache could know when they change.
  UserCode build_cuda_c(const UserSource& source) override {
    CompiledCudaC compiled = compile_cuda_c(source, home_->architecture, folders_);
    UserCode built{load(compiled.image), std::move(compiled.symbols), std::move(compiled.ptx)};
    for (std::size_t i = 0; i < built.symbols.size(); ++i) {
      UserSymbol& symbol = built.symbols[i];
      if (symbol.is_kernel) symbol.kernel = built.module->kernel(compiled.lowered_names[i]);
      if (!symbol.is_kernel) symbol.address = built.module->variable(compiled.lowered_names[i]);
    }
    const Mailbox box = home_->device->mailbox();
    const OnGpu selected = select_gpu(home_->index);
    CudaQueue own(*home_->queues);  // the current stream may have long work ahead
    own.upload(built.module->variable("rcudaenv_mailbox"), &box, sizeof box);
    own.synchronize();
    return built;
  }

  UserCode load_binary(const std::string& image, std::vector<UserSymbol> symbols) override {
    const OnGpu selected = select_gpu(home_->index);
    try {
      const auto module = std::make_shared<CudaModule>(*home_, image);
      for (UserSymbol& symbol : symbols) bind_in_binary(*module, symbol);
      home_->has_binaries = true;
      return {module, std::move(symbols)};
    } catch (const Error& error) {
      if (error.kind != ErrorKind::device || is_ruined()) throw;
      throw Error(ErrorKind::compile, "The compiled code can't be loaded.",
                  "It must be whole, and made for sm_" + std::to_string(home_->architecture) +
                      " or as PTX that this driver knows.",
                  error.what());
    }
  }

  std::string ptx_of(const std::string& source) override {
    return nvrtc::compile({source, home_->architecture, {folders_.include}}).ptx;
  }

 private:
  ModuleHome* home_;
  host::Folders folders_;
};

}  // namespace

std::unique_ptr<Toolchain> make_toolchain(ModuleHome& home, const host::Folders& folders) {
  claim_process();
  return std::make_unique<CudaToolchain>(home, folders);
}

}  // namespace rcudaenv::cuda
