// Derivatives of the IR, as more IR. Applied to its own output, it gives second derivatives.
//
// Straight-line code is swept in reverse. A loop or function is treated as one operation, whose
// slopes it is made to compute beside its value: a loop carries them forward, so nothing is taped.
// The exception is a loop that reads a long table. Its steps are independent (see hoist.h), so the
// sweep runs it again and adds each step's share to the table's slots.
#pragma once

#include <map>
#include <set>

#include "compiler/ir/ir.h"

namespace rcudaenv::compiler {

// A part of the slope in the input `slot`, once for each step of the nested `loops`.
struct Share {
  std::vector<const Scope*> loops;  // outermost first
  Term slot;                        // a whole real
  int first_slot;                   // the range of `slot`
  int last_slot;
  Term value;

  bool has_fixed_slot() const { return loops.empty() && slot.is_constant(); }
};

struct Gradient {
  std::map<int, Term> fixed;    // by input
  std::vector<Share> computed;  // from lookups
};

// A product in the chain rule.
Term chain_product(Term x, Term y, bool is_exact);

class Differentiator {
 public:
  // Where `is_exact`, a zero slope stays zero when it meets Inf or NaN. Otherwise that holds only
  // for the zero of a branch not taken, and products cost a third as much.
  explicit Differentiator(bool is_exact) : is_exact_(is_exact) {}

  Gradient gradient(Term y);

  // The slope of `y` in one direction, whose part for input i is the input `inputs + i`. The
  // gradient of that is the Hessian times the direction, from far less code than the whole takes.
  Term along_direction(Term y, int inputs);

 private:
  class Sweep;
  class Forward;
  using Slopes = std::map<Term, Term>;

  // What a loop carries for its slopes.
  struct Tangents {
    std::map<Term, std::set<Term>> sources;         // the free values that each variable follows
    std::map<std::pair<Term, Term>, Term> carried;  // by variable and free value
    std::vector<std::pair<Term, Term>> unfinished;
  };

  // Of a term of a scope, in the scope's variables and free values.
  const Slopes& inner_slopes(const Scope& scope, Term term);

  // Of a loop's result, in its free values.
  Slopes loop_slopes(Term result);
  void find_sources(const Scope& loop, const Terms& variables);
  Term tangent(Scope& loop, Term variable, Term source);
  Term through_tangents(Scope& loop, Term term, Term source);

  bool is_exact_;
  std::map<std::pair<int, Term>, Slopes> inner_slopes_;
  std::map<int, Tangents> tangents_;
  std::map<Term, Slopes> loop_slopes_;
};

}  // namespace rcudaenv::compiler
