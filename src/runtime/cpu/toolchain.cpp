#include "runtime/cpu/toolchain.h"

#include <iterator>
#include <optional>
#include <sstream>
#include <utility>

#include "build_config.h"
#include "runtime/cpu/cuda_c_scanner.h"
#include "runtime/cpu/host_compiler.h"
#include "runtime/jit/cache.h"
#include "runtime/platform/files.h"
#include "runtime/platform/library.h"

namespace rcudaenv::cpu {
namespace {

constexpr const char* source_file = "kernels.cpp";

// It loads a copy of its own, so nothing that happens to the cache can reach mapped code.
class CpuModule final : public Module {
 public:
  CpuModule(const std::string& image, const fs::path& folder)
      : work_(std::in_place, folder), library_(work_->write(platform::library_file, image)) {
    if (!library_) {
      throw Error(ErrorKind::device, "Can't load compiled code: " + library_.problem() + ".",
                  "If that folder forbids running programs, restart R with `TMPDIR` set to one "
                  "that allows it.");
    }
    if (platform::can_remove_loaded_library) work_.reset();
  }

  Kernel kernel(const std::string& name) const override {
    const void* entry = library_.symbol(name.c_str());
    if (entry == nullptr) throw no_such_kernel(name);
    return {entry, this};
  }

  void* variable(const std::string& name) const override {
    return const_cast<void*>(kernel(name).entry);
  }

  int blocks_per_multiprocessor(Kernel /*kernel*/, int /*threads*/,
                                std::size_t /*shared_bytes*/) const override {
    return 1;
  }

 private:
  std::optional<WorkFolder> work_;
  platform::Library library_;
};

std::vector<std::string> compiler_flags(Target target) {
  std::stringstream text;
  text << "-O2 -fopenmp-simd -ffp-contract=off -fno-trapping-math -fno-math-errno -fno-exceptions "
          "-fno-rtti -fno-threadsafe-statics -fPIC -shared -pipe -w "
       << build::cpu_kernel_flags << ' ';
  if (target == Target::avx2) text << build::avx2_flags;
  if (target == Target::avx512) text << build::avx512_flags;
  text << ' ' << source_file << " -o " << platform::library_file;

  std::vector<std::string> flags{std::istream_iterator<std::string>(text), {}};
  for (const std::string& flag : platform::link_flags()) flags.push_back(flag);
  return flags;
}

class CpuToolchain final : public Toolchain {
 public:
  CpuToolchain(Target target, host::Folders folders)
      : flags_(compiler_flags(target)), folders_(std::move(folders)) {}

  std::string identity() override {
    std::string text = compiler_identity(folders_) + build::machine;
    for (const std::string& flag : flags_) text += " " + flag;
    return text;
  }

  void prepare() override { remember_compiler(folders_); }

  std::string compile(const std::string& source) override {
    const WorkFolder work(folders_.temporary);
    work.write(source_file, source);
    std::vector<std::string> arguments = flags_;
    arguments.push_back("-I" + folders_.include);

    // g++ would share an inline table among all modules that have one of its name, and never unload
    // the first. Other compilers refuse the flag.
    const std::string version = run_compiler(folders_, work, {"--version"});
    if (version.find("Free Software Foundation") != std::string::npos) {
      arguments.emplace_back("-fno-gnu-unique");
    }
    return run_compiler(folders_, work, std::move(arguments), platform::library_file);
  }

  std::shared_ptr<const Module> load(const std::string& image) override {
    try {
      return std::make_shared<CpuModule>(image, folders_.temporary);
    } catch (const Error&) {
      // Hardened systems mount /tmp with noexec.
      const fs::path other = Cache(folders_).writable_folder();
      if (!make_private_folder(other)) throw;
      return std::make_shared<CpuModule>(image, other);
    }
  }

  // The preprocessed source includes every header, so the cache can serve CUDA C too.
  UserCode build_cuda_c(const UserSource& source) override {
    const ScannedCode scanned = scan_cuda_c(preprocess(source));
    const std::vector<std::string> names = names_to_bind(scanned.names, source.names);
    std::string code = scanned.code + "\n#line 1 \"names.cu\"\n" +
                       R"(extern "C" void rcudaenv_symbols(rcudaenv::CSymbol* to) {)";
    for (const std::string& name : names) code += "\n*to++ = rcudaenv::symbol_of<&" + name + ">();";

    // CUDA C reads floats as float4, and expects integers to wrap.
    CpuToolchain lenient = *this;
    lenient.flags_.insert(lenient.flags_.end(), {"-fno-strict-aliasing", "-fwrapv"});
    UserCode built{build_module(lenient, code + "}\n", folders_), {}};
    std::vector<CSymbol> found(names.size());
    reinterpret_cast<void (*)(CSymbol*)>(built.module->variable("rcudaenv_symbols"))(found.data());
    for (std::size_t i = 0; i < names.size(); ++i) {
      const auto [address, is_kernel, count, codes] = found[i];
      built.symbols.push_back({names[i],
                               is_kernel,
                               {},
                               {address, built.module.get(), false, true},
                               const_cast<void*>(address)});
      for (int k = 0; k < count; ++k) built.symbols[i].types.push_back(CType::from_code(codes[k]));
    }
    return built;
  }

  UserCode load_binary(const std::string& /*image*/, std::vector<UserSymbol> /*symbols*/) override {
    throw Error(ErrorKind::device, "PTX, cubin and fatbin can't run on the CPU back end.",
                "Give `cuda_module()` the CUDA C that it was made from.");
  }

 private:
  std::string preprocess(const UserSource& source) const {
    const WorkFolder work(folders_.temporary);
    work.write(source_file, with_prelude(source, work));
    std::vector<std::string> arguments = {"-E",        "-w",  "-nostdinc",
                                          source_file, "-I.", "-I" + folders_.include};
    for (const std::string& folder : source.include) arguments.push_back("-I" + folder);
    return run_compiler(folders_, work, std::move(arguments));
  }

  std::vector<std::string> flags_;
  host::Folders folders_;
};

}  // namespace

std::unique_ptr<Toolchain> make_toolchain(Target target, const host::Folders& folders) {
  return std::make_unique<CpuToolchain>(target, folders);
}

}  // namespace rcudaenv::cpu
