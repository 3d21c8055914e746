#include "compiler/passes/hoist.h"

#include <algorithm>
#include <set>

#include "compiler/ir/compile_error.h"
#include "compiler/ir/rewrite.h"
#include "compiler/ir/scopes.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {
namespace {

constexpr int max_carried_table = 256;

// The terms whose slopes reach a value that a loop carries.
std::set<Term> find_carried(const Terms& roots) {
  std::set<Term> carried;
  const std::function<void(const Scope&, Term)> mark = [&](const Scope& loop, Term start) {
    post_order({start}, [&](Term x) {
      if (!x->active || x->scope != loop.id || !carried.insert(x).second) return Terms();
      if (is_loop_result(x)) mark(scope_of(x), inner_term(x));
      return x.is(Op::variable) ? Terms{item(loop.next, x->position)} : sloped_args(x);
    });
  };
  for (const Term result : all_terms(roots)) {
    if (!is_loop_result(result) || !result->active) continue;
    Scope& loop = scope_of(result);
    const Terms reached = post_order({inner_term(result)}, [&](Term x) {
      return x->scope == loop.id ? sloped_args(x) : Terms();
    });
    const auto recurs = [&](Term x) {
      return x.is(Op::variable) && x->scope == loop.id && last_value(loop, x)->active;
    };
    if (std::any_of(reached.begin(), reached.end(), recurs)) mark(loop, inner_term(result));
  }
  return carried;
}

class Stager {
 public:
  Stager(const Terms& roots, StageLimits limits)
      : ir_(*roots[0]->ir),
        limits_(limits),
        carried_(limits.needs_slopes ? find_carried(roots) : std::set<Term>()) {}

  Staged run(const Terms& roots) {
    Staged staged;
    for (const Term root : roots) staged.roots.push_back(rows_(root));
    Rewriter shared([](Term x) { return !x->active && x->scope == 0 ? x : Term(); }, split_lookup_);
    for (const Term value : values_) staged.values.push_back(shared(value));
    return staged;
  }

 private:
  Term keep(Term x) {
    if (is_shared(x)) return x->active && !x.is(Op::input) ? new_input(x) : x;
    return x.is(Op::pick) && x->active ? join_pick(x) : Term();
  }

  Term new_input(Term value) {
    values_.push_back(value);
    return ir_.input(limits_.parameters + count_of(values_) - 1);
  }

  bool stays_whole(Term x, int length) const {
    if (length <= limits_.short_table)
      ir_.longest_unrolled = std::max(ir_.longest_unrolled, length);
    if (carried_.count(x) == 0) return length > limits_.short_table;
    if (length <= max_carried_table) return false;
    throw TooLarge(
        "A loop carries a value from step to step that depends on a computed index into more than "
        "256 parameters, so it has no derivatives.");
  }

  Term split_lookup(Term x, Terms args) {
    if (!x.is(Op::lookup) || !x->active) return {};
    const Table& table = ir_.table(x->owner);
    if (stays_whole(x, table.length)) return {};
    for (int i = 0; i < table.length; ++i) args.push_back(ir_.input(table.first + i));
    return ir_.make(Op::pick, args);
  }

  Term join_pick(Term x) {
    const Terms choices(x->args.begin() + 1, x->args.end());
    if (!std::all_of(choices.begin(), choices.end(), is_shared) ||
        !stays_whole(x, count_of(choices))) {
      return {};
    }
    if (tables_.count(choices) == 0) {
      tables_[choices] = ir_.add_table({limits_.parameters + count_of(values_), count_of(choices)});
      for (const Term choice : choices) new_input(choice);
    }
    return ir_.make(Op::lookup, {rows_(x.arg(0))}, tables_[choices]);
  }

  Ir& ir_;
  StageLimits limits_;
  std::set<Term> carried_;
  Terms values_;
  std::map<Terms, int> tables_;
  Rewriter::Copy split_lookup_ = [this](Term x, const Terms& args) {
    return split_lookup(x, args);
  };
  Rewriter rows_{[this](Term x) { return keep(x); }, split_lookup_};
};

}  // namespace

Staged stage(const Terms& roots, StageLimits limits) { return Stager(roots, limits).run(roots); }

Terms all_terms(const Terms& roots) {
  return post_order(roots, [](Term x) {
    Terms children = x->args;
    const Scope& scope = x->ir->scope(is_loop_result(x) || x.is(Op::variable) ? x->owner : 0);
    if (is_loop_result(x)) children.push_back(inner_term(x));
    if (scope.goes_on.exists()) children.push_back(scope.goes_on);
    if (x.is(Op::variable) && scope.is_loop()) children.push_back(item(scope.next, x->position));
    return children;
  });
}

}  // namespace rcudaenv::compiler
