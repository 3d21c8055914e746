// Compiles users' kernels in R.
#include "bindings/handles.h"
#include "bindings/source_reader.h"
#include "bindings/variant.h"
#include "compiler/driver.h"
#include "kernels/r_kernel.h"
#include "runtime/device/mailbox.h"
#include "runtime/jit/toolchain.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;

// `names` are those of the formals that the `arguments` match, and `constants` their descriptions.
// `make_notes(source, warnings)` gives the list that the variant keeps.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_r_variant(SEXP reader, SEXP fn, SEXP arguments,
                            const std::vector<std::string>& tags,
                            const std::vector<std::string>& names, SEXP constants, bool has_checks,
                            const std::string& device, const Rcpp::Function& make_notes) {
  return compiling([&] {
    SourceReader& source = *Rcpp::XPtr<SourceReader>(reader);
    std::vector<ArgumentType> types;
    std::vector<compiler::KernelArgument> asked;
    for (R_xlen_t i = 0; i < Rf_xlength(arguments); ++i) {
      const ArgumentType& type = types.emplace_back(VECTOR_ELT(arguments, i));
      asked.push_back({compiler::item(tags, i), compiler::item(names, i), type.passing, type.type,
                       type.rank, source.read_object(VECTOR_ELT(constants, i))});
    }
    const compiler::CompiledKernel kernel =
        compiler::compile_kernel(*source.read_object(fn).closure, asked, has_checks);

    std::vector<FaultSite> sites;
    sites.reserve(kernel.sites.size());
    for (const compiler::FailureSite& site : kernel.sites) {
      sites.push_back(
          {Rcpp::as<std::string>(call_package("quote_code", quoted(site.origin))), site.message});
    }
    std::vector<Parameter> parameters;
    parameters.reserve(asked.size());
    for (std::size_t i = 0; i < asked.size(); ++i) {
      parameters.push_back({names[i],
                            static_cast<R_xlen_t>(i),
                            kernel.is_written[i],
                            kernel.arguments[i].passing,
                            {}});
    }
    const Rcpp::RObject notes = make_notes(kernel.source.code, describe_warnings(kernel.warnings));
    return make_handle(std::make_unique<Variant>(
                           Variant{load_r_kernel(device_named(device), kernel.source), parameters,
                                   kernel.hazards, true, types, register_sites(sites)}),
                       notes);
  });
}

// [[Rcpp::export(rng = false)]]
std::string cpp_ptx_of(const std::string& source, const std::string& device) {
  return guarded([&] { return device_named(device).toolchain(host::folders())->ptx_of(source); });
}
