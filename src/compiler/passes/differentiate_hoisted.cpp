// Differentiates the hoisted values in the parameters, for the host's part of the chain rule.
#include "compiler/autodiff/derivatives.h"
#include "compiler/ir/terms.h"
#include "compiler/passes/passes.h"

namespace rcudaenv::compiler {
namespace {

// With more values than this, the host finds their Jacobian a row at a time, from `gradient`.
constexpr int max_jacobian_rows = 24;

}  // namespace

void differentiate_hoisted(Unit& unit, const Purpose& purpose) {
  if (purpose.order == 2) check_hessian_inputs(unit.inputs());
  HoistedWork& work = unit.hoisted;
  Term seeded = unit.ir.number(0);
  for (int i = 0; i < count_of(work.values); ++i)
    seeded = seeded + unit.ir.make(Op::seed, {}, 0, i) * item(work.values, i).value;

  const auto add = [&](std::vector<Effect>& effects, Term y, int order, i64 first_slot) {
    for (const Contribution& x : derivatives_of(y, unit.parameters, order, true))
      effects.push_back({Sink::output, x.loops, x.slot + static_cast<double>(first_slot), x.value});
  };
  add(work.gradient, seeded, 1, 0);
  if (purpose.order == 1) return;

  add(work.hessian, seeded, 2, 0);
  work.has_jacobian = count_of(work.values) <= max_jacobian_rows;
  for (i64 i = 0; work.has_jacobian && i < count_of(work.values); ++i) {
    add(work.hessian, item(work.values, i).value, 1,
        derivative_slots(unit.parameters, 2) + i * unit.parameters);
  }
}

}  // namespace rcudaenv::compiler
