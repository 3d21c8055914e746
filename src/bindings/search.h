// What the bindings of one search and of many have in common.
#pragma once

#include "bindings/bindings.h"
#include "inference/ascent.h"

namespace rcudaenv::bindings {

// From ascent_settings() in R.
inference::SearchSettings read_search_settings(SEXP settings);

// Its position in R's `findings`.
inline int code_of(inference::Finding finding) { return static_cast<int>(finding) + 1; }

}  // namespace rcudaenv::bindings
