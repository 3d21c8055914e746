// Compiles an environment's R functions: see R/env-compile.R.
#include <rcudaenv/agents/launch.h>

#include "bindings/array_object.h"
#include "bindings/env_handles.h"
#include "bindings/source_reader.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;
using namespace rcudaenv::compiler;
using Rcpp::Named;

namespace {

PhaseRequest request_in(SourceReader& source, SEXP list) {
  PhaseRequest request{text_in(list, "caller"),
                       integer_in(list, "rows"),
                       integer_in(list, "columns"),
                       {},
                       {},
                       choice_in<PhaseResult>(list, "result", {"changes", "action", "row"}),
                       integer_in(list, "target") - 1,
                       type_named(text_in(list, "row_type"))};
  for (SEXP x : Rcpp::List(field(list, "fields"))) {
    request.fields.push_back(
        {text_in(x, "name"), type_named(text_in(x, "type")), source.read_object(field(x, "shape")),
         integer_in(x, "length"), integer_in(x, "own"), text_in(x, "setter"),
         Rcpp::as<std::vector<int>>(field(x, "codes")), integer_in(x, "is_finite") != 0});
  }
  const Strings sources = {"constant", "field", "own_part", "position", "row", "column"};
  for (SEXP x : Rcpp::List(field(list, "arguments"))) {
    request.arguments.push_back(
        {text_in(x, "tag"), choice_in<PhaseArgument::Source>(x, "source", sources),
         source.read_object(field(x, "constant")), integer_in(x, "field") - 1});
  }
  return request;
}

std::vector<FaultSite> sites_of(const agents::Phase& phase, SEXP request) {
  const auto culprit =
      choice_in<Culprit>(request, "level", {"thread", "element", "env", "agent", "cell"});
  std::vector<FaultSite> sites;
  sites.reserve(phase.lowered.kernel.sites.size());
  for (const FailureSite& site : phase.lowered.kernel.sites) {
    const std::string code =
        site.origin == nullptr
            ? "The result of " + text_in(request, "label")
            : Rcpp::as<std::string>(call_package("quote_code", quoted(site.origin)));
    sites.push_back({code, site.message, culprit, static_cast<unsigned>(phase.columns)});
  }
  return sites;
}

}  // namespace

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_compile_phase(SEXP reader, SEXP fn, SEXP request) {
  return compiling([&] {
    SourceReader& source = *Rcpp::XPtr<SourceReader>(reader);
    agents::Phase phase =
        agents::compile_phase(*source.read_object(fn).closure, request_in(source, request));
    phase.sites = sites_of(phase, request);

    const LoweredPhase& lowered = phase.lowered;
    std::vector<int> changed;
    for (const PhaseParameter& parameter : lowered.parameters) {
      if (parameter.use >= PhaseParameter::Use::write) changed.push_back(parameter.field + 1);
    }
    Strings types;
    types.reserve(lowered.kinds.size());
    for (const Kind kind : lowered.kinds)
      types.emplace_back(kind == Kind::real ? "double"
                                            : (kind == Kind::integer ? "integer" : "logical"));
    return Rcpp::List::create(
        Named("pointer") = make_handle(std::make_unique<PhaseHandle>(PhaseHandle{phase})),
        Named("changed") = changed, Named("names") = lowered.names, Named("types") = types,
        Named("warnings") = describe_warnings(lowered.kernel.warnings));
  });
}

// `where` has an environment and an item from 0, a tick and a stream: see env::Draws.
// [[Rcpp::export(rng = false)]]
double cpp_env_uniform(const std::vector<double>& key, const std::vector<double>& where,
                       double index, double attempt) {
  const auto whole = [&](std::size_t i) { return static_cast<int>(where.at(i)); };
  return env::Draws{key_from(key), whole(0), where.at(2), whole(3), whole(1)}.uniform(index,
                                                                                      attempt);
}
