// What the bindings of phases and of environments have in common.
#pragma once

#include <algorithm>

#include "agents/phase.h"
#include "bindings/handles.h"

namespace rcudaenv::bindings {

struct PhaseHandle {
  static constexpr const char* r_class = "cuda_phase";

  agents::Phase phase;
};

inline int integer_in(SEXP list, const char* name) { return Rf_asInteger(field(list, name)); }

inline std::string text_in(SEXP list, const char* name) {
  return Rcpp::as<std::string>(field(list, name));
}

// `names` are in the order of the enumeration.
template <class Enum>
Enum choice_in(SEXP list, const char* name, const std::vector<std::string>& names) {
  const std::string text = text_in(list, name);
  const auto found = std::find(names.begin(), names.end(), text);
  if (found == names.end())
    throw Error(ErrorKind::argument, "There is no " + std::string(name) + " \"" + text + "\".");
  return static_cast<Enum>(found - names.begin());
}

}  // namespace rcudaenv::bindings
