// Users' modules: CUDA C or compiled code, with its kernels and variables.
#include <algorithm>

#include "bindings/handles.h"
#include "bindings/variant.h"
#include "kernels/c_values.h"
#include "runtime/cuda/cuda_c.h"
#include "runtime/jit/toolchain.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;
using Rcpp::Named;
using Strings = std::vector<std::string>;

namespace {

struct ImageHandle {
  static constexpr const char* r_class = "cuda_module";

  Device* device;
  UserCode code;

  const UserSymbol& symbol(const std::string& name) const {
    return *std::find_if(code.symbols.begin(), code.symbols.end(),
                         [&](const UserSymbol& x) { return x.name == name; });
  }
};

// Like guarded(), for a user's CUDA C. `module` is its state.
template <class Body>
auto building(SEXP module, const Body& body) {
  return guarded([&] {
    try {
      return body();
    } catch (const CompilerError& error) {
      call_package("abort_module", module, error.log);  // returns if the code isn't to blame
      throw;
    }
  });
}

UserSource source_in(SEXP module, const Strings& names) {
  const Rcpp::Environment state(module);
  return {Rcpp::as<std::string>(state["code"]), Rcpp::as<Strings>(state["folders"]), names};
}

// For each name, whether it `is_kernel`, and its `types`.
Rcpp::List describe_symbols(const std::vector<UserSymbol>& symbols) {
  Rcpp::List all;
  for (const UserSymbol& symbol : symbols) {
    const Strings types = transformed(symbol.types, [](CType type) { return name_of(type); });
    all[symbol.name] =
        Rcpp::List::create(Named("is_kernel") = symbol.is_kernel, Named("types") = types);
  }
  return all;
}

Rcpp::List describe_image(Device& device, const UserCode& code) {
  return Rcpp::List::create(Named("pointer") = make_handle(new ImageHandle{&device, code}),
                            Named("device") = device.info().id,
                            Named("symbols") = describe_symbols(code.symbols),
                            Named("ptx") = code.ptx);
}

bool holds_numbers(const UserSymbol& variable) {
  return is_numeric(variable.types[0]) && !variable.types[0].is_pointer;
}

const UserSymbol& settled_variable(const ImageHandle& image, const std::string& name) {
  const UserSymbol& variable = image.symbol(name);
  if (!holds_numbers(variable)) {
    throw Error(ErrorKind::argument, "`" + name + "` is declared `" + name_of(variable.types[0]) +
                                         "`, and only numbers can be set or read.");
  }
  image.device->wait_for_all_streams();
  return variable;
}

// Elements beyond those of `value` become zero.
void set_variable(const ImageHandle& image, const std::string& name, SEXP value) {
  const UserSymbol& variable = settled_variable(image, name);
  const CType type = variable.types[0];
  const std::string declared = "`" + name + "` is declared `" + name_of(type) + "`";
  if (type.is_const) throw Error(ErrorKind::argument, declared + ", which can't be set.");
  if (!is_numbers(value) || Rf_xlength(value) < 1 || Rf_xlength(value) > type.count) {
    throw Error(
        ErrorKind::argument,
        declared + ", so it takes " +
            (type.count == 1 ? "one number" : "up to " + std::to_string(type.count) + " numbers") +
            ", not " + describe(value) + ".");
  }
  std::vector<std::byte> bytes(type.size());
  put_c_values(type, value, bytes.data(), declared);
  image.device->upload(variable.address, bytes.data(), bytes.size());
  image.device->synchronize();
}

}  // namespace

// `names` are expressions such as "add<float>".
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_build_image(SEXP module, const std::vector<std::string>& names,
                           const std::string& device) {
  return building(module, [&] {
    Device& chosen = device_named(device);
    return describe_image(
        chosen, chosen.toolchain(host::folders())->build_cuda_c(source_in(module, names)));
  });
}

// The symbols that a GPU of that architecture would have, for tests on machines without one.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_gpu_symbols(SEXP module, const std::vector<std::string>& names, int architecture) {
  return building(module, [&] {
    return describe_symbols(
        cuda::compile_cuda_c(source_in(module, names), architecture, host::folders()).symbols);
  });
}

// For each name, `signature` has a matrix with a column for each parameter: the members of a CType.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_load_image(SEXP bytes, const Rcpp::List& signature, const std::string& device) {
  return guarded([&] {
    std::vector<UserSymbol> symbols;
    for (const std::string& name : Rcpp::as<Strings>(signature.names())) {
      const auto fields = Rcpp::as<std::vector<int>>(signature[name]);
      UserSymbol& symbol = symbols.emplace_back(UserSymbol{name, true, {}});
      for (std::size_t i = 0; i < fields.size(); i += 5) {
        symbol.types.push_back({static_cast<CType::Kind>(fields[i]), fields[i + 1], fields[i + 2],
                                fields[i + 3] != 0, fields[i + 4] != 0});
      }
    }
    Device& chosen = device_named(device);
    const std::string image(RAW(bytes), RAW(bytes) + Rf_xlength(bytes));
    return describe_image(chosen, chosen.toolchain(host::folders())->load_binary(image, symbols));
  });
}

// For each parameter, `given` is its position in the call, from 1. One that `is_restricted` has
// `__restrict__`, which lets a GPU's compiler assume that it shares no memory.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_c_variant(SEXP image, const std::string& kernel,
                            const std::vector<std::string>& names, const std::vector<int>& given,
                            const std::vector<bool>& is_restricted, SEXP notes) {
  return guarded([&] {
    const auto& handle = handle_of<ImageHandle>(image);
    const UserSymbol& symbol = handle.symbol(kernel);
    std::vector<Parameter> parameters;
    for (std::size_t i = 0; i < names.size(); ++i) {
      const CType type = symbol.types[i];
      parameters.push_back(
          {names[i], given[i] - 1, type.is_pointer && !type.is_const, Passing::array, type});
    }
    std::vector<compiler::Hazard> hazards;
    for (std::size_t i = 0; i < names.size(); ++i) {
      for (std::size_t k = 0; k < names.size(); ++k) {
        if (i != k && parameters[k].is_written && (is_restricted[i] || is_restricted[k]))
          hazards.push_back({static_cast<int>(i), static_cast<int>(k)});
      }
    }
    return make_handle(new Variant{{*handle.device, symbol.kernel}, parameters, hazards}, notes);
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_set_variable(SEXP image, const std::string& name, SEXP value) {
  guarded([&] { set_variable(handle_of<ImageHandle>(image), name, value); });
}

// Gives a new image the `values` that R has set, and then the numbers of an `earlier` one, if any.
// [[Rcpp::export(rng = false)]]
void cpp_fill_image(SEXP image, const Rcpp::List& values, SEXP earlier) {
  guarded([&] {
    const Capture::Pause pause;
    const auto& handle = handle_of<ImageHandle>(image);
    for (const UserSymbol& symbol : handle.code.symbols) {
      const char* name = symbol.name.c_str();
      if (values.containsElementNamed(name)) set_variable(handle, name, values[name]);
    }
    if (earlier == R_NilValue) return;
    for (const UserSymbol& old : handle_of<ImageHandle>(earlier).code.symbols) {
      if (old.is_kernel || !holds_numbers(old) || old.types[0].is_const) continue;
      handle.device->copy(settled_variable(handle, old.name).address, old.address,
                          old.types[0].size());
      handle.device->synchronize();
    }
  });
}

// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_get_variable(SEXP image, const std::string& name) {
  return guarded([&] {
    const auto& handle = handle_of<ImageHandle>(image);
    const UserSymbol& variable = settled_variable(handle, name);
    const CType type = variable.types[0];
    std::vector<std::byte> bytes(type.size());
    handle.device->download(bytes.data(), variable.address, bytes.size());
    std::vector<double> values(static_cast<std::size_t>(type.count));
    for (i64 i = 0; i < type.count; ++i)
      item(values, i) = get_c_value(type, bytes.data() + i * type.bytes);
    return values;
  });
}
