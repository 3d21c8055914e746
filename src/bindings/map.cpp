// The compiled function behind cuda_map(), and behind arithmetic on arrays.
#include "arrays/map.h"

#include "bindings/array_object.h"
#include "bindings/source_reader.h"
#include "runtime/device/mailbox.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;
using compiler::Kind;
using Rcpp::Named;

namespace {

Rcpp::List describe_map(std::unique_ptr<Map> map) {
  const compiler::Lowered& lowered = map->lowered();
  std::vector<std::string> names;
  std::vector<std::string> kinds;
  for (const compiler::Result& result : lowered.results) {
    names.push_back(result.name);
    kinds.emplace_back(result.kind == Kind::real      ? "double"
                       : result.kind == Kind::integer ? "integer"
                                                      : "logical");
  }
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
    SEXP code = field(VECTOR_ELT(field(compiled, "sites"), compiler::count_of(sites)), "code");
    sites.push_back(
        {Rcpp::as<std::string>(call_package("quote_code", code)), site.message, Culprit::element});
  }
  map.first_site = register_sites(sites);
  SEXP label = field(compiled, "label");
  label_call(label != R_NilValue ? CHAR(Rf_asChar(label)) : "cuda_map");
}

}  // namespace

// Each of `arguments` has `name`, `shape`, `is_scalar` and `is_float`. The scalars are parameters.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_map_compile(SEXP reader, SEXP fn, SEXP arguments, bool is_float32, bool is_literal,
                           const std::string& device) {
  return compiling([&] {
    SourceReader& source = *Rcpp::XPtr<SourceReader>(reader);
    compiler::Signature signature{source.read_object(fn).closure, {}, {}, 0};
    for (R_xlen_t i = 0; i < Rf_xlength(arguments); ++i) {
      SEXP argument = VECTOR_ELT(arguments, i);
      const auto name = Rcpp::as<std::string>(field(argument, "name"));
      const bool is_scalar = Rcpp::as<bool>(field(argument, "is_scalar"));
      const bool is_float = Rcpp::as<bool>(field(argument, "is_float"));
      signature.arguments.push_back(
          {name, source.read_object(field(argument, "shape")), 1, is_scalar,
           is_scalar ? signature.parameters++ : compiler::count_of(signature.columns),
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
    std::vector<HeldOperand> held;
    std::vector<Operand> operands;
    operands.reserve(static_cast<std::size_t>(Rf_xlength(columns)));
    for (R_xlen_t i = 0; i < Rf_xlength(columns); ++i)
      operands.push_back(held.emplace_back(VECTOR_ELT(columns, i), map.device()).operand);
    std::vector<Destination> destinations;
    destinations.reserve(static_cast<std::size_t>(Rf_xlength(results)));
    for (R_xlen_t i = 0; i < Rf_xlength(results); ++i)
      destinations.push_back(destination_in(VECTOR_ELT(results, i)));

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
