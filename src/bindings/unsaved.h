// Values that R leaves out when it saves an object.
#pragma once

#include "bindings/bindings.h"

namespace rcudaenv::bindings {

// What cpp_unsaved() was given, or NULL if `x` has been through a file.
SEXP unsaved_value(SEXP x);

}  // namespace rcudaenv::bindings
