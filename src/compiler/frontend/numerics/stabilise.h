// Logarithms of sums and products of exponentials, safe from overflow and underflow.
#pragma once

#include "compiler/ir/ir.h"

namespace rcudaenv::compiler {

// The logarithm of a part that has one of its own, or none.
using KnownLog = std::function<Term(Term)>;

// log(x). Where no exponential in x is extreme, it rounds as the plain formula does.
Term stable_log(Term x, const KnownLog& known_log);

// Whether stable_log() might find an exponential to take out of x.
bool has_exponential(Term x);

}  // namespace rcudaenv::compiler
