// Differentiates the hoisted values in the parameters, for the host's part of the chain rule.
#include "compiler/analysis/dependence.h"
#include "compiler/ir/scopes.h"
#include "compiler/ir/terms.h"
#include "compiler/passes/hessian_slots.h"
#include "compiler/passes/passes.h"

namespace rcudaenv::compiler {
namespace {

// The Jacobian's code repeats the work that the values share. If that would make it this many times
// as long, the host finds the Jacobian a row at a time, from `gradient`.
constexpr std::size_t max_jacobian_growth = 24;

void find_supports(const Ir& ir, HoistedWork& work) {
  std::size_t terms = 0;
  for (const Effect& x : work.values) {
    const auto unmetered = ir.unmetered();
    const Terms needed = all_terms({x.value});
    terms += needed.size();
    work.supports.push_back(inputs_read(needed));
  }
  const std::size_t shared = all_terms(transformed(work.values, &Effect::value)).size();
  work.has_jacobian = terms <= max_jacobian_growth * shared;
}

}  // namespace

void differentiate_hoisted(Unit& unit, const Purpose& purpose) {
  HoistedWork& work = unit.hoisted;
  Term seeded = unit.ir.number(0);
  for (int i = 0; i < count_of(work.values); ++i)
    seeded = seeded + unit.ir.make(Op::seed, {}, 0, i) * item(work.values, i).value;

  for (const Derivative& x : derivatives_of(seeded, 1, true))
    work.gradient.push_back({Sink::output, x.loops, x.row.position, x.value});
  if (purpose.order == 1) return;

  find_supports(unit.ir, work);
  double jacobian_end = unit.parameters;
  for (const SlotMap& support : work.supports) jacobian_end += support.size();
  check_hessian_entries(jacobian_end);

  HessianSlots curvature(static_cast<int>(jacobian_end), work.curvature);
  for (const Derivative& x : derivatives_of(seeded, 2, true)) {
    const Term slot = x.column.exists() ? curvature.place(x).slot : x.row.position;
    work.hessian.push_back({Sink::output, x.loops, slot, x.value});
  }
  work.slots = curvature.end();

  int first = unit.parameters;
  for (int i = 0; work.has_jacobian && i < count_of(work.values); ++i) {
    const SlotMap& support = item(work.supports, i);
    for (const Derivative& x : derivatives_of(item(work.values, i).value, 1, true)) {
      const Term slot = x.row.position + (first + support.shift(x.row.first));
      work.hessian.push_back({Sink::output, x.loops, slot, x.value});
    }
    first += support.size();
  }
}

}  // namespace rcudaenv::compiler
