// R's functions and values as the compiler's (compiler/frontend/source.h).
#pragma once

#include <map>
#include <memory>

#include "bindings/bindings.h"
#include "compiler/frontend/lower.h"
#include "compiler/ir/compile_error.h"

namespace rcudaenv::bindings {

// It asks R for each free name when the compiler first needs it, and keeps the answer. An Expr's
// `origin` is its SEXP.
class SourceReader : NonCopyable {
 public:
  // It adds the R objects that it needs to the pairlist `kept`, which the caller keeps alive.
  // Preserving them would leak any model that its function's environment refers to.
  // `journal` goes to find_name().
  SourceReader(SEXP kept, SEXP journal);
  ~SourceReader();

  // `description` is a list from describe_object() in R.
  compiler::Object read_object(SEXP description);

 private:
  class Scope;

  const compiler::Closure* read_closure(SEXP description);
  std::shared_ptr<const compiler::Expr> read_expr(SEXP x, int depth);
  std::vector<compiler::NamedExpr> read_pairs(SEXP pairs, int depth);

  std::map<SEXP, compiler::Closure> closures_;
  std::map<SEXP, std::unique_ptr<Scope>> scopes_;
  SEXP kept_;
  SEXP journal_;
};

// A list of the user's expression that an Expr came from, or an empty one.
Rcpp::List quoted(const void* origin);

// For warn_of_slips() in R.
Rcpp::List describe_warnings(const compiler::Warnings& warnings);

// Like guarded(), for calls that compile.
template <class Body>
auto compiling(const Body& body) {
  return guarded([&] {
    try {
      return body();
    } catch (const compiler::CompileError& error) {
      call_package("abort_compile", Rcpp::String(error.what(), CE_UTF8), quoted(error.origin));
      throw;
    }
  });
}

}  // namespace rcudaenv::bindings
