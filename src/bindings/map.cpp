// Arithmetic on arrays, and cuda_map(): R's rules for recycling the operands, which are cuda_arrays
// or R's vectors of numbers, and the compiled function that is applied to them.
#include "arrays/map.h"

#include <algorithm>

#include "bindings/array_object.h"
#include "bindings/source_reader.h"
#include "runtime/device/mailbox.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;
using Rcpp::Named;

namespace {

using Outlines = std::vector<Outline>;

Outlines outlines_of(SEXP operands) {
  return lapply(operands, [](SEXP x) { return Outline(x); });
}

std::string text_of(SEXP x) { return CHAR(Rf_asChar(x)); }
std::string format_dim(SEXP dim) { return text_of(call_package("format_dim", dim)); }

SEXP common_device(SEXP operands) {
  SEXP found = R_NilValue;
  for (R_xlen_t i = 0; i < Rf_xlength(operands); ++i) {
    if (!is_array_object(VECTOR_ELT(operands, i))) continue;
    SEXP device = Outline(VECTOR_ELT(operands, i)).device;
    if (found != R_NilValue && Rf_asChar(found) != Rf_asChar(device)) {
      throw Error(ErrorKind::argument,
                  "The arrays are on different devices: \"" + text_of(found) + "\" and \"" +
                      text_of(device) + "\".",
                  "Move one with `cuda_array(x, device = )`.");
    }
    found = device;
  }
  return found;
}

// Floats stay floats, unless they meet doubles. One number from R isn't enough.
bool is_float32(const Outlines& operands) {
  const auto is_float = [](const Outline& x) { return x.type == ElementType::float32; };
  const auto has_doubles = [](const Outline& x) {
    return x.type == ElementType::float64 && (x.device != R_NilValue || x.length > 1);
  };
  return std::any_of(operands.begin(), operands.end(), is_float) &&
         std::none_of(operands.begin(), operands.end(), has_doubles);
}

i64 recycled_length(const Outlines& operands) {
  i64 length = 0;
  for (const Outline& x : operands) {
    if (x.length == 0) return 0;
    length = std::max(length, x.length);
  }
  return length;
}

bool are_same_dim(SEXP x, SEXP y) {
  return std::equal(INTEGER(x), INTEGER(x) + Rf_xlength(x), INTEGER(y), INTEGER(y) + Rf_xlength(y));
}

// The first operand with dimensions, if the result has them.
const Outline* leading_array(const Outlines& operands, i64 length) {
  const Outline* first = nullptr;
  for (const Outline& x : operands) {
    if (x.dim == R_NilValue) continue;
    if (first == nullptr) first = &x;
    if (are_same_dim(first->dim, x.dim)) continue;
    throw Error(ErrorKind::argument, "These are non-conformable arrays: " + format_dim(first->dim) +
                                         " and " + format_dim(x.dim) + ".");
  }
  if (first == nullptr || first->length == length) return first;
  if (length == 0 || first->length == 1) return nullptr;
  throw Error(ErrorKind::argument,
              "The dims " + format_dim(first->dim) + " do not match the length of an operand, " +
                  format_dim(Rcpp::RObject(Rf_ScalarReal(static_cast<double>(length)))) + ".");
}

Rcpp::List recycled_shape(const Outlines& operands, i64 length) {
  const Outline* array = leading_array(operands, length);
  for (const Outline& x : operands) {
    if (array != nullptr && x.dimnames != R_NilValue)
      return Rcpp::List::create(Named("dim") = array->dim, Named("dimnames") = x.dimnames);
    if (array == nullptr && x.names != R_NilValue && x.length == length)
      return Rcpp::List::create(Named("names") = x.names);
  }
  return array != nullptr ? Rcpp::List::create(Named("dim") = array->dim) : Rcpp::List();
}

Rcpp::List describe_map(std::unique_ptr<Map> map) {
  const compiler::Lowered& lowered = map->lowered();
  const auto names = transformed(lowered.results, &compiler::Result::name);
  const auto kinds = transformed(lowered.results,
                                 [](const compiler::Result& x) { return type_of_result(x.kind); });
  Rcpp::List sites;
  for (const compiler::FailureSite& site : lowered.sites) {
    sites.push_back(Rcpp::List::create(Named("message") = Rcpp::String(site.message, CE_UTF8),
                                       Named("code") = quoted(site.origin)));
  }
  return Rcpp::List::create(Named("pointer") = Rcpp::XPtr<Map>(map.release()),
                            Named("names") = names, Named("kinds") = kinds,
                            Named("is_list") = lowered.is_list, Named("sites") = sites,
                            Named("warnings") = describe_warnings(lowered.warnings));
}

void prepare_for_graph(Map& map, SEXP compiled) {
  std::vector<FaultSite> sites;
  for (const compiler::FailureSite& site : map.lowered().sites) {
    SEXP code = field(VECTOR_ELT(field(compiled, "sites"), count_of(sites)), "code");
    sites.push_back({quote_code(code), site.message, Culprit::element});
  }
  map.first_site = register_sites(sites);
  SEXP label = field(compiled, "label");
  label_call(label != R_NilValue ? CHAR(Rf_asChar(label)) : "cuda_map");
}

}  // namespace

// The device of the operands that are arrays, or NULL if none is. The others may be anything.
// [[Rcpp::export(rng = false)]]
SEXP cpp_common_device(SEXP operands) {
  return guarded([&] { return common_device(operands); });
}

// Whether `x` is a rising range like `3:1e9`, which R keeps as its ends. Testing each element would
// take a hundred times as long as a GPU takes to copy it.
// [[Rcpp::export(rng = false)]]
bool cpp_is_range(SEXP x) {
  const R_xlen_t last = Rf_xlength(x) - 1;
  if (ALTREP(x) == 0 || last < 0 || DATAPTR_OR_NULL(x) != nullptr) return false;
  if (TYPEOF(x) == INTSXP) {
    return INTEGER_IS_SORTED(x) == SORTED_INCR && INTEGER_NO_NA(x) != 0 &&
           i64{INTEGER_ELT(x, last)} - INTEGER_ELT(x, 0) == last;
  }
  return TYPEOF(x) == REALSXP && REAL_IS_SORTED(x) == SORTED_INCR && REAL_NO_NA(x) != 0 &&
         REAL_ELT(x, last) - REAL_ELT(x, 0) == static_cast<double>(last);
}

// The type of a result that isn't whole.
// [[Rcpp::export(rng = false)]]
std::string cpp_real_type(SEXP operands) {
  return guarded([&] { return is_float32(outlines_of(operands)) ? "float" : "double"; });
}

// The result's `device`, `real_type`, `length` and `shape`, and a `key` that is the same wherever
// the device and types are.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_combine(SEXP operands) {
  return guarded([&] {
    const Outlines all = outlines_of(operands);
    SEXP device = common_device(operands);
    const i64 length = recycled_length(all);
    const Rcpp::List shape = recycled_shape(all, length);
    const auto is_cut = [&](const Outline& x) { return length > 0 && length % x.length != 0; };
    if (std::any_of(all.begin(), all.end(), is_cut)) {
      call_package("warn_recycling",
                   "longer object length is not a multiple of shorter object length");
    }

    const std::string real_type = is_float32(all) ? "float" : "double";
    std::string key = real_type + (device != R_NilValue ? text_of(device) : "");
    for (const Outline& x : all) key += name_of(x.type);
    return Rcpp::List::create(Named("device") = device, Named("real_type") = real_type,
                              Named("length") = static_cast<double>(length), Named("shape") = shape,
                              Named("key") = key);
  });
}

// Each of `arguments` has `name`, `shape`, `is_scalar` and `is_float`. The scalars are parameters.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_map_compile(SEXP reader, SEXP fn, SEXP arguments, bool is_float32, bool is_literal,
                           const std::string& device) {
  return compiling([&] {
    SourceReader& source = *Rcpp::XPtr<SourceReader>(reader);
    compiler::Signature signature{source.read_object(fn).closure, {}, {}, 0};
    for (SEXP argument : Rcpp::List(arguments)) {
      const auto name = field_as<std::string>(argument, "name");
      const bool is_scalar = flag_in(argument, "is_scalar");
      const bool is_float = flag_in(argument, "is_float");
      signature.arguments.push_back(
          {name, source.read_object(field(argument, "shape")), 1, is_scalar,
           is_scalar ? signature.parameters++ : count_of(signature.columns),
           is_float && is_float32});
      if (!is_scalar) signature.columns.push_back({name, is_float ? "float" : "double"});
    }
    const auto precision = is_literal ? compiler::Precision::literal : compiler::Precision::exact;
    return describe_map(std::make_unique<Map>(
        device_named(device), compiler::compile_map(signature, precision, is_float32)));
  });
}

// `columns` and `results` are cuda_arrays or R's vectors. Returns NULL if all went well, and
// otherwise a list of `overflowed`, or of a failure's `element` and `site` from 1 and its `detail`.
// [[Rcpp::export(rng = false)]]
SEXP cpp_map_run(SEXP compiled, const std::vector<double>& parameters, SEXP columns, SEXP results) {
  return guarded([&]() -> SEXP {
    Map& map = *static_cast<Map*>(R_ExternalPtrAddr(field(compiled, "pointer")));
    if (map.device().capture() != nullptr) prepare_for_graph(map, compiled);
    const auto held = lapply(columns, [&](SEXP x) { return HeldOperand(x, map.device()); });
    const std::vector<Operand> operands = transformed(held, &HeldOperand::operand);
    const std::vector<Destination> destinations = lapply(results, destination_in);

    const MapOutcome outcome =
        map.run(parameters.data(), operands, destinations, Outline(VECTOR_ELT(results, 0)).length);
    if (const auto& failure = outcome.failure) {
      return Rcpp::List::create(Named("element") = static_cast<double>(failure->element + 1),
                                Named("site") = failure->site, Named("detail") = failure->detail);
    }
    if (outcome.overflowed) return Rcpp::List::create(Named("overflowed") = true);
    return R_NilValue;
  });
}
