// Compiles a user's R kernel, and launches a kernel in either language. `state` is the environment
// behind a cuda_kernel: see R/kernel.R.
#include <Rversion.h>

#include <algorithm>
#include <cmath>

#include "bindings/handles.h"
#include "bindings/source_reader.h"
#include "bindings/variant.h"
#include "compiler/driver.h"
#include "runtime/device/mailbox.h"
#include "runtime/jit/toolchain.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;
using Rcpp::Named;

namespace {

// The elements of the list that variant_notes() makes.
enum Note { tags_at, constants_at, reads_at };

SEXP notes_of(SEXP variant) { return unsaved_value(R_ExternalPtrProtected(variant)); }

struct Brackets {
  SEXP blocks, threads, stream = R_NilValue, shared = R_NilValue, n = R_NilValue;
};

// `list` has the kernel's expression, `blocks`, `threads` and then the dots.
Brackets brackets_in(SEXP list) {
  constexpr R_xlen_t first_dot = 3;
  Brackets brackets{VECTOR_ELT(list, 1), VECTOR_ELT(list, 2)};
  if (Rf_xlength(list) == first_dot) return brackets;

  std::vector<std::pair<std::string, SEXP*>> open = {
      {"stream", &brackets.stream}, {"shared", &brackets.shared}, {"n", &brackets.n}};
  SEXP names = Rf_getAttrib(list, R_NamesSymbol);
  for (const bool by_name : {true, false}) {
    for (R_xlen_t i = first_dot; i < Rf_xlength(list); ++i) {
      const std::string name = names == R_NilValue ? "" : CHAR(STRING_ELT(names, i));
      if (name.empty() == by_name) continue;
      const auto slot = std::find_if(open.begin(), open.end(), [&](const auto& x) {
        return by_name ? x.first == name : x.first != "n";
      });
      if (slot == open.end()) {
        throw Error(ErrorKind::argument,
                    by_name ? "There is no argument `" + name + "`, or it is given twice."
                            : "There are too many arguments.",
                    "The brackets take `blocks`, `threads`, `stream`, `shared` and `n`.");
      }
      *slot->second = VECTOR_ELT(list, i);
      open.erase(slot);
    }
  }
  return brackets;
}

bool are_identical(SEXP x, SEXP y) {
  constexpr int as_identical = 16 | 1;  // with the environments of closures, and the sign of zero
  return x == y || R_compute_identical(x, y, as_identical) == TRUE;
}

std::optional<Extent3> extent_in(SEXP x, const char* name, double least, R_xlen_t most_axes = 3) {
  if (x == R_NilValue) return std::nullopt;
  Extent3 extent{1, 1, 1};
  bool is_valid =
      TYPEOF(x) != LGLSXP && is_numbers(x) && Rf_xlength(x) > 0 && Rf_xlength(x) <= most_axes;
  for (R_xlen_t i = 0; is_valid && i < Rf_xlength(x); ++i) {
    const double n = TYPEOF(x) == REALSXP ? REAL_ELT(x, i) : to_double(INTEGER_ELT(x, i));
    is_valid = n >= least && n == std::floor(n) && std::isfinite(n);
    extent.at(static_cast<std::size_t>(i)) = n;
  }
  if (is_valid) return extent;
  throw Error(ErrorKind::argument,
              "`" + std::string(name) + "` must be " +
                  (most_axes == 1 ? "a whole number of bytes" : "one to three whole numbers") +
                  " from " + format_number(least) + " up, not " + describe(x) + ".");
}

LaunchRequest request_in(const Brackets& brackets) {
  const auto shared = extent_in(brackets.shared, "shared", 0, 1);
  const LaunchRequest request{extent_in(brackets.blocks, "blocks", 1),
                              extent_in(brackets.threads, "threads", 1),
                              extent_in(brackets.n, "n", 0), shared ? (*shared)[0] : 0};
  if (request.n ? !request.blocks : request.blocks && request.threads) return request;
  throw Error(ErrorKind::argument, "A launch needs `blocks` and `threads`, or else `n`.",
              "Write `kernel[blocks, threads](...)`, or `kernel[n = 1e6](...)`.");
}

// The device of the arrays, or else of the stream, or else the kernel's own.
Device& device_for(SEXP state, SEXP arguments, SEXP stream) {
  if (stream != R_NilValue && Rf_inherits(stream, "cuda_stream") == FALSE) {
    throw Error(ErrorKind::argument,
                "`stream` must be a <cuda_stream>, not " + describe(stream) + ".",
                "Bytes of shared memory go in `shared =`.");
  }
  Device* found = nullptr;
  for (R_xlen_t i = 0; i < Rf_xlength(arguments); ++i) {
    SEXP x = VECTOR_ELT(arguments, i);
    const Array* array = TYPEOF(x) == S4SXP ? address_in(x) : nullptr;
    if (array == nullptr) continue;
    if (found != nullptr && found != &array->device()) call_package("cpp_common_device", arguments);
    found = &array->device();
  }
  if (found != nullptr) return *found;
  if (stream != R_NilValue) return *handle_of<StreamHandle>(stream).device;
  return device_named(Rcpp::as<std::string>(call_package("kernel_device", state)));
}

// What the name means in `env`, or NULL.
SEXP binding_of(SEXP name, SEXP env) {
#if R_VERSION >= R_Version(4, 5, 0)
  return R_getVarEx(name, env, TRUE, R_NilValue);
#else
  SEXP value = Rf_findVar(name, env);
  if (value == R_UnboundValue) return R_NilValue;
  return TYPEOF(value) == PROMSXP ? Rf_eval(value, env) : value;
#endif
}

// Whether the free variables that were compiled in are unchanged. See reads_to_watch() in R.
bool still_holds(SEXP reads) {
  bool holds = true;
  if (Rf_xlength(reads) == 0) return holds;
  unwinding([&] {
    for (R_xlen_t i = 0; holds && i < Rf_xlength(reads); ++i) {
      SEXP read = VECTOR_ELT(reads, i);
      SEXP now = PROTECT(binding_of(VECTOR_ELT(read, 0), VECTOR_ELT(read, 1)));
      if (VECTOR_ELT(read, 3) != R_NilValue && now != R_NilValue && Rf_isFunction(now) == FALSE)
        now = Rf_eval(VECTOR_ELT(read, 3), R_BaseEnv);
      holds = are_identical(now, VECTOR_ELT(read, 2));
      UNPROTECT(1);
    }
  });
  return holds;
}

bool serves(SEXP pointer, const Device& device, SEXP arguments) {
  const Variant* variant = handle_in<Variant>(pointer);
  if (variant == nullptr || &variant->kernel.device() != &device) return false;
  SEXP notes = notes_of(pointer);
  if (static_cast<std::size_t>(Rf_xlength(arguments)) != variant->parameters.size() ||
      !are_identical(Rf_getAttrib(arguments, R_NamesSymbol), VECTOR_ELT(notes, tags_at))) {
    return false;
  }
  R_xlen_t i = 0;
  for (const ArgumentType& type : variant->types) {
    SEXP x = VECTOR_ELT(arguments, i);
    if (!(ArgumentType(x) == type)) return false;
    if (type.passing == Passing::constant &&
        !are_identical(x, VECTOR_ELT(VECTOR_ELT(notes, constants_at), i))) {
      return false;
    }
    ++i;
  }
  return still_holds(VECTOR_ELT(notes, reads_at));
}

Rcpp::RObject variant_for(SEXP state, const Device& device, SEXP arguments) {
  static SEXP name = Rf_install("variants");
  const Rcpp::Shield<SEXP> variants(Rf_eval(name, state));
  for (R_xlen_t i = 0; i < Rf_xlength(variants); ++i) {
    if (serves(VECTOR_ELT(variants, i), device, arguments)) return VECTOR_ELT(variants, i);
  }
  return call_package("add_variant", state, arguments, device.info().id);
}

}  // namespace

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
      asked.push_back({item(tags, i), item(names, i), type.passing, type.type, type.rank,
                       source.read_object(VECTOR_ELT(constants, i))});
    }
    const compiler::CompiledKernel kernel =
        compiler::compile_kernel(*source.read_object(fn).closure, asked, has_checks);

    const std::vector<FaultSite> sites =
        transformed(kernel.sites, [](const compiler::FailureSite& site) {
          return FaultSite{quote_code(quoted(site.origin)), site.message};
        });
    std::vector<Parameter> parameters;
    parameters.reserve(asked.size());
    for (std::size_t i = 0; i < asked.size(); ++i) {
      const Passing passing = kernel.arguments[i].passing;
      parameters.push_back({names[i], static_cast<R_xlen_t>(i), kernel.is_written[i], passing, {}});
    }
    const Rcpp::RObject notes = make_notes(kernel.source.code, describe_warnings(kernel.warnings));
    const UserKernel loaded = load_r_kernel(device_named(device), kernel.source);
    return make_handle(
        new Variant{loaded, parameters, kernel.hazards, true, types, register_sites(sites)}, notes);
  });
}

// [[Rcpp::export(rng = false)]]
std::string cpp_ptx_of(const std::string& source, const std::string& device) {
  return guarded([&] { return device_named(device).toolchain(host::folders())->ptx_of(source); });
}

// Returns the new values of R's vectors, or NULL.
// [[Rcpp::export(rng = false)]]
SEXP cpp_launch(SEXP kernel, SEXP in_brackets, SEXP arguments) {
  const auto launch = [&]() -> SEXP {
    static SEXP state_name = Rf_install("state");
    SEXP state = Rf_getAttrib(kernel, state_name);
    const Brackets brackets = brackets_in(in_brackets);
    const LaunchRequest request = request_in(brackets);
    SEXP stream = brackets.stream;
    Device& device = device_for(state, arguments, stream);
    const OnStream scope = on_stream(device, stream);
    const Rcpp::RObject pointer = variant_for(state, device, arguments);
    auto& variant = handle_of<Variant>(pointer);
    const Grid grid = variant.kernel.grid_for(request);
    if (device.capture() != nullptr)
      label_call(Rcpp::as<std::string>(call_package("kernel_label", state, in_brackets)).c_str());

    const PackedArguments packed(variant, arguments, grid);
    variant.kernel.launch(grid, packed.get());
    return packed.results();
  };
  return guarded(launch, Options::read_on_demand);
}

// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_variant_for(SEXP state, SEXP arguments) {
  return guarded(
      [&] { return variant_for(state, device_for(state, arguments, R_NilValue), arguments); });
}

// What a CPU doesn't have is NA.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_variant_info(SEXP pointer, SEXP threads, SEXP shared) {
  return guarded([&] {
    UserKernel& kernel = handle_of<Variant>(pointer).kernel;
    const Rcpp::IntegerVector one{1};
    const Grid grid = kernel.grid_for(request_in({R_NilValue, threads, R_NilValue, shared, one}));
    const auto& facts = kernel.facts();
    const DeviceInfo& device = kernel.device().info();
    const auto block = static_cast<int>(volume(grid.threads));
    const int blocks = facts ? kernel.blocks_per_multiprocessor(grid) : NA_INTEGER;
    const auto bytes = kernel.static_shared_bytes();
    return Rcpp::List::create(
        Named("device") = device.id, Named("registers") = facts ? facts->registers : NA_INTEGER,
        Named("shared_memory") = bytes ? static_cast<int>(*bytes) : NA_INTEGER,
        Named("local_memory") = facts ? static_cast<int>(facts->local_bytes) : NA_INTEGER,
        Named("max_threads") = facts ? facts->max_threads : 1024, Named("threads") = block,
        Named("blocks_per_multiprocessor") = blocks,
        Named("occupancy") =
            facts ? 1.0 * blocks * block / device.threads_per_multiprocessor : NA_REAL);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_variant_notes(SEXP pointer) { return notes_of(pointer); }
