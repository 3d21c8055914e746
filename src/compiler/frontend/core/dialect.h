// How a kind of program changes the lowering. Each front end in programs/ derives from Dialect,
// sets a Policy, and overrides the hooks that it needs.
#pragma once

#include "compiler/frontend/core/builtin.h"
#include "compiler/frontend/core/footprint.h"
#include "compiler/frontend/numerics/ties.h"
#include "compiler/ir/purpose.h"

namespace rcudaenv::compiler {

struct Policy {
  const BuiltinTable& builtins;
  Precision precision = Precision::exact;
  Ties* ties = nullptr;  // set if the result will be differentiated

  // The program is a sequence of statements (effects.h), and stops at its first failed check.
  // Otherwise it is pure, and its first failure is one more value that it computes.
  bool has_effects = false;

  // A vector whose length varies can be assigned to (loop_vector.h), and a loop can be made to
  // carry more variables for the sake of a vector that it reads.
  bool has_loop_vectors = false;

  // Subscripts of arrays, the values stored in them, and varying dimensions are checked.
  bool has_checks = true;
};

class Dialect {
 public:
  using Formula = std::function<Term(const Terms&)>;
  using Combine = std::function<Term(Term before, Term element)>;

  explicit Dialect(const Policy& settings) : policy(settings) {}
  virtual ~Dialect() = default;

  const Policy policy;

  // One of the user's operations on reals, in the precision that the program computes in.
  virtual Formula in_precision(const Formula& operation) const { return operation; }

  // Lowers one of R's loops by calling `loop`, perhaps more than once.
  virtual void around_loop(Lowering&, const Footprint&, const std::function<void()>& loop) {
    loop();
  }

  // cumsum() and its kin, for a vector whose length varies.
  virtual Value cumulate(Lowering&, const Value& x, Term neutral, const Combine&) = 0;

  // `x[position] <- value` for a long vector of fixed length, and one position that counts from 0.
  // If this gives null, the vector is kept.
  virtual Value replace_one(Lowering&, const Value& /*x*/, const Value& /*position*/,
                            const Value& /*value*/) {
    return nullptr;
  }

  // What stands for two values that can't be merged. `error` is unusable, and says why.
  virtual Value unmerged(const Value& error, Term /*is_first*/, const Value& /*first*/,
                         const Value& /*second*/) const {
    return error;
  }

  // These let a front end watch the user's code: a call of one of R's functions, which `call`
  // lowers; the result of one of the user's functions; and the sequence of a `for` loop.
  virtual Value watch_call(const std::string& /*name*/, const Arguments&, const void* /*origin*/,
                           const std::function<Value()>& call) {
    return call();
  }
  virtual void watch_result(const Value&) {}
  virtual void watch_sequence(const Value&, const void* /*origin*/) {}
};

}  // namespace rcudaenv::compiler
