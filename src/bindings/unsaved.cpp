// Values that R leaves out when it saves an object.
//
// R has no hook for serialize(), but it must ask an ALTREP vector for its elements, and without a
// Serialized_state method it writes only those. So such a vector can hide a value, and can tell
// when it is being saved. What R reads back is an ordinary integer.
#include "bindings/handles.h"

// This header needs R's types first.
#include <R_ext/Altrep.h>

namespace {

R_altrep_class_t unsaved_class;

void* elements_of(SEXP x, Rboolean /*is_writable*/) {
  static int element = 0;
  SEXP on_save = R_altrep_data2(x);
  if (on_save != R_NilValue) {
    Rf_eval(PROTECT(Rf_lang1(on_save)), R_BaseEnv);
    UNPROTECT(1);
  }
  return &element;
}

}  // namespace

SEXP rcudaenv::bindings::unsaved_value(SEXP x) {
  return R_altrep_inherits(x, unsaved_class) == TRUE ? R_altrep_data1(x) : R_NilValue;
}

// [[Rcpp::init]]
void register_unsaved_class(DllInfo* dll) {
  unsaved_class = R_make_altinteger_class("unsaved", "rcudaenv", dll);
  R_set_altrep_Length_method(unsaved_class, [](SEXP) -> R_xlen_t { return 1; });
  R_set_altvec_Dataptr_method(unsaved_class, elements_of);
}

// `on_save` is NULL, or a function of no arguments. A copy of the result has neither, so keep it
// where R never copies: in an environment, or behind an external pointer.
// [[Rcpp::export(rng = false)]]
SEXP cpp_unsaved(SEXP value, SEXP on_save) { return R_new_altrep(unsaved_class, value, on_save); }

// [[Rcpp::export(rng = false)]]
SEXP cpp_unsaved_value(SEXP x) { return rcudaenv::bindings::unsaved_value(x); }
