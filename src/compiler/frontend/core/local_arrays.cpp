// Keeps long vectors in the IR's local arrays, where their elements are computed once and can be
// read or changed at any position.
#include "compiler/frontend/core/lowering.h"
#include "compiler/ir/arrays.h"
#include "compiler/ir/scopes.h"

namespace rcudaenv::compiler {

bool Lowering::suits_array(const Value& x) {
  if (!x->is_vector() || x->array() != nullptr || !x->has_fixed_length()) return false;
  if (x->is_stored()) return true;
  if (x->size() > 2 * ir.short_vector) return x->size() <= ir.max_array_elements();
  ir.longest_unrolled = std::max(ir.longest_unrolled, (x->size() + 1) / 2);
  return false;
}

Term Lowering::array_of(const Value& x) {
  if (x->is_stored()) return x->elements->stored;
  if (x->is_listed()) return pack(items(x));
  Scope& loop = open_loop(x->length);
  LoopEffects steps(*this, loop);
  const Term position = to_real(loop.counter);
  loop.results = {entry(position, x->at(position), x->size())};
  steps.finish();
  return total(loop, loop.results[0]);
}

Value Lowering::kept(const Value& x) {
  return suits_array(x) ? with_array(x, array_of(x)) : listed(x);
}

}  // namespace rcudaenv::compiler
