// The code is compiled twice. The first pass shows which kernels and variables it defines. The
// second asks for the mangled name of each, and of a template whose arguments spell its types.
#include "runtime/cuda/cuda_c.h"

#include <cxxabi.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <sstream>

#include "runtime/cuda/nvrtc.h"
#include "runtime/cuda/nvrtc_api.h"
#include "runtime/jit/toolchain.h"

namespace rcudaenv::cuda {
namespace {

// The last word before its parameters, extent or value.
std::string declared_name(const std::string& line) {
  std::istringstream words(line.substr(0, line.find_first_of("([=;")));
  std::string name;
  for (std::string word; words >> word;) name = word;
  return name;
}

bool is_name_character(char c) {
  return c == '_' || std::isalnum(static_cast<unsigned char>(c)) != 0;
}

bool has_word(const std::string& text, const std::string& word) {
  for (auto at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
    const bool starts = at == 0 || !is_name_character(text[at - 1]);
    if (starts && !is_name_character(text[at + word.size()])) return true;
  }
  return false;
}

// The variables of libraries are left out, by taking only those that the user's code mentions.
std::vector<std::string> names_in(const std::string& ptx, const std::string& code) {
  std::vector<std::string> names;
  std::istringstream lines(ptx);
  for (std::string line; std::getline(lines, line);) {
    for (const std::string linkage : {".visible ", ".weak "}) {
      if (line.rfind(linkage, 0) == 0) line.erase(0, linkage.size());
    }
    const auto starts = [&](const char* start) { return line.rfind(start, 0) == 0; };
    if (!starts(".entry ") && !starts(".const ") && !starts(".global ")) continue;
    if (line.find(".managed") != std::string::npos) continue;
    const std::string lowered = declared_name(line);
    const std::string name = source_name(lowered);
    const bool is_hidden = lowered.rfind("_ZZ", 0) == 0 || name.rfind("__", 0) == 0 ||
                           name.find_first_of("<$ ") != std::string::npos ||
                           name.find("_INTERNAL_") != std::string::npos ||
                           name.rfind("rcudaenv", 0) == 0;
    const bool is_wanted = starts(".entry ") || has_word(code, name.substr(name.rfind(':') + 1));
    if (is_wanted && !is_hidden) names.push_back(name);
  }
  return names;
}

// A long long argument of a template is mangled as Lx123E.
UserSymbol symbol_from(const std::string& name, const std::string& signature) {
  std::vector<CType> types;
  for (auto at = signature.find("Lx"); at != std::string::npos; at = signature.find("Lx", at + 1)) {
    types.push_back(CType::from_code(std::strtoll(signature.c_str() + at + 2, nullptr, 10)));
  }
  return {name, types.at(0).code() != 0, {types.begin() + 1, types.end()}};
}

CompiledCudaC compile_with_names(nvrtc::Request request, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    request.names.push_back("&" + name);
    request.names.push_back("&rcudaenv_signature<rcudaenv::CodesOf<decltype(&" + name +
                            ")>::Type>");
  }
  const nvrtc::Output output = nvrtc::compile(request);
  CompiledCudaC compiled{output.image, output.ptx, {}, {}};
  for (std::size_t i = 0; i < names.size(); ++i) {
    compiled.symbols.push_back(symbol_from(names[i], output.lowered_names[2 * i + 1]));
    compiled.lowered_names.push_back(output.lowered_names[2 * i]);
  }
  return compiled;
}

// For cuda_fp16.h and the like.
std::vector<std::string> toolkit_headers() {
  std::error_code ignored;
  const fs::path include =
      fs::canonical(nvrtc::library_file(), ignored).parent_path().parent_path() / "include";
  return {include.string(), (include / "cccl").string()};
}

}  // namespace

std::string source_name(const std::string& lowered) {
  if (lowered.rfind("_Z", 0) != 0) return lowered;
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(lowered.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!demangled) return lowered;
  std::string name = demangled.get();
  for (const std::string part : {"(anonymous namespace)::", "void "}) {
    if (const auto at = name.find(part); at <= name.find_first_of("(<"))
      name.erase(std::min(at, name.size()), part.size());
  }
  return name.substr(0, name.find('('));
}

CompiledCudaC compile_cuda_c(const UserSource& source, int architecture,
                             const host::Folders& folders) {
  const WorkFolder headers(folders.temporary);
  nvrtc::Request request{
      with_prelude(source, headers), architecture, {headers.path().string(), folders.include}};
  for (const auto& more : {source.include, toolkit_headers()}) {
    request.include.insert(request.include.end(), more.begin(), more.end());
  }
  request.is_users = true;
  request.is_ptx_only = true;
  std::vector<std::string> found = names_in(nvrtc::compile(request).ptx, source.code);
  request.is_ptx_only = false;
  while (true) {
    try {
      return compile_with_names(request, names_to_bind(found, source.names));
    } catch (const CompilerError& error) {
      // Some can't be named from outside, such as a private member.
      const auto end = std::remove_if(found.begin(), found.end(), [&](const std::string& name) {
        return has_word(error.log, "&" + name);
      });
      if (end == found.end()) throw;
      found.erase(end, found.end());
    }
  }
}

}  // namespace rcudaenv::cuda
