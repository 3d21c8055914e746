#include "compiler/analysis/parameter_use.h"

#include "compiler/ir/scopes.h"

namespace rcudaenv::compiler {

std::vector<Coefficient> find_coefficients(Term value) {
  std::vector<Coefficient> found;
  const auto note = [&](Term x, Term y) {
    if (!x.is(Op::column)) return;
    if (y.is(Op::input) && x.arg(0).is_constant()) {
      found.push_back({y->position, x->owner, static_cast<int>(x.arg(0)->number)});
    } else if (y.is(Op::lookup) && y->active && !x.arg(0).is_constant()) {
      found.push_back({y->ir->table(y->owner).first, x->owner, -1});
    }
  };
  for (const Term x : all_terms({value})) {
    if (!x.is(Op::multiply) && !x.is(Op::multiply_add)) continue;
    note(x.arg(0), x.arg(1));
    note(x.arg(1), x.arg(0));
  }
  return found;
}

bool has_little_to_hoist(Term value) {
  constexpr std::size_t few_terms = 400;
  std::size_t terms = 0;
  for (const Term x : all_terms({value})) {
    if (x->active && x->rate == Rate::parameters) terms += x->scope == 0 ? 1 : few_terms;
  }
  return terms < few_terms;
}

}  // namespace rcudaenv::compiler
