#include "compiler/autodiff/hessians.h"

#include "compiler/analysis/dependence.h"
#include "compiler/autodiff/differentiator.h"
#include "compiler/ir/arrays.h"
#include "compiler/ir/rewrite.h"
#include "compiler/ir/scopes.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {
namespace {

Terms addends_of(Term sum) {
  Terms addends;
  for (std::vector<std::pair<Term, double>> pending{{sum, 1}}; !pending.empty();) {
    const auto [x, sign] = pending.back();
    pending.pop_back();
    if (x.is(Op::add) || x.is(Op::subtract)) {
      pending.emplace_back(x.arg(1), x.is(Op::add) ? sign : -sign);
      pending.emplace_back(x.arg(0), sign);
    } else if (x.is(Op::multiply_add)) {
      pending.emplace_back(x.arg(0) * x.arg(1), sign);
      pending.emplace_back(x.arg(2), sign);
    } else {
      addends.push_back(x * sign);
    }
    sum->ir->spend(1);
  }
  return addends;
}

bool entangles(Term x) {
  const auto varies = [](Term y) { return y->active && !is_invariant(y); };
  const Terms all = post_order({x}, [&](Term y) { return varies(y) ? dependencies(y) : Terms(); });
  return any_of(all, [&](Term y) { return varies(y) && (is_array(y) || y.is(Op::variable)); });
}

// A loop over some of the random effects, and the derivative of a term in the current one.
struct Column {
  Scope* loop;
  InputChoice input;
  Term slope;
};

// The ranges of the random effects that `y` reads. Each takes a copy of its code, so there are few.
std::vector<SlotMap::Range> ranges_read(Term y) {
  constexpr std::size_t most = 4;
  std::vector<SlotMap::Range> ranges;
  inputs_read(all_terms({y})).for_each([&](int input, int) {
    if (input >= y->ir->random_inputs) return;
    if (ranges.empty() || (input > ranges.back().second + 1 && ranges.size() < most))
      ranges.emplace_back(input, input);
    ranges.back().second = input;
  });
  return ranges;
}

// Only the work on the random effects moves into the loop, so a factorisation is made once.
std::vector<Column> columns_of(Term y, bool is_exact) {
  Ir& ir = *y->ir;
  return transformed(ranges_read(y), [&](SlotMap::Range range) {
    Scope& loop = open_loop(ir.number(range.second - range.first + 1));
    const Term own = accumulate(to_real(loop.counter), ir.number(range.first));
    Rewriter copy([](Term x) { return is_invariant(x) ? x : Term(); });
    copy.move_steps(ir.scope(0), loop);
    const Term slope = Differentiator(is_exact).along_random(
        copy(y), [&](Term position) { return logical(equal(position, own)); });
    return Column{&loop, {own, range.first, range.second}, slope};
  });
}

// Each loop is copied, since `x` may use more of those around it than its own steps did.
Term total_through(const Loops& loops, Term x) {
  for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) {
    const Repeat again = repeat_loop(**loop, x);
    again.loop.results.push_back(again.term);
    close_loop(again.loop, again.loop.parent);
    x = total(again.loop, again.term);
  }
  return x;
}

Term pair_weight(Term i, Term j) { return apply(Op::pair_weight, to_index(i), to_index(j)); }

}  // namespace

Curvature::Curvature(Term objective, const Purpose& purpose)
    : by_entries_(objective), by_columns_(number(objective, 0)), is_exact_(purpose.is_exact()) {
  const bool has_hessian = purpose.order == 2 || purpose.role == Role::adjoint;
  if (!purpose.is_interpreted || !has_hessian || !entangles(objective)) return;
  by_entries_ = by_columns_;
  for (const Term x : addends_of(objective)) {
    Term& part = entangles(x) ? by_columns_ : by_entries_;
    part = accumulate(part, x);
  }
}

std::vector<Derivative> Curvature::derivatives(int order) const {
  std::vector<Derivative> all = derivatives_of(by_entries_, order, is_exact_);
  if (by_columns_.equals(0)) return all;
  append(all, derivatives_of(by_columns_, 1, is_exact_));
  for (const Column& column : columns_of(by_columns_, is_exact_)) {
    for (Derivative x : derivatives_of(column.slope, 1, is_exact_)) {
      x.loops.insert(x.loops.begin(), column.loop);
      all.push_back({x.loops, column.input, x.row, x.value * 0.5});
    }
  }
  return all;
}

Term Curvature::laplace_lagrangian(int multipliers) const {
  Ir& ir = *by_entries_->ir;
  const int table = ir.add_table({multipliers, ir.random_inputs});
  const auto multiplier = [&](Term position) {
    return apply(Op::stop_gradient,
                 ir.make(Op::lookup, {place_within(position, ir.random_inputs)}, table));
  };

  std::vector<Loops> nests;
  Terms sums;
  for (const Derivative& x : derivatives_of(by_entries_, 2, is_exact_, ir.random_inputs)) {
    const Term weight = x.column.exists() ? pair_weight(x.row.position, x.column.position)
                                          : multiplier(x.row.position);
    const int nest = find_or_add(nests, x.loops);
    sums.resize(nests.size(), ir.number(0));
    item(sums, nest) = accumulate(item(sums, nest), chain_product(x.value, weight, is_exact_));
  }
  Term sum = accumulate(by_entries_, by_columns_);
  for (std::size_t i = 0; i < nests.size(); ++i) sum = sum + total_through(nests[i], sums[i]);

  sum = accumulate(sum, Differentiator(is_exact_).along_random(by_columns_, multiplier));
  for (const Column& column : columns_of(by_columns_, is_exact_)) {
    const auto weight = [&](Term position) { return pair_weight(position, column.input.position); };
    const Term form = Differentiator(is_exact_).along_random(column.slope, weight);
    sum = accumulate(sum, total(*column.loop, form) * 0.5);
  }
  return sum;
}

}  // namespace rcudaenv::compiler
