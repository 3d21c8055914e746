// Takes what depends on the parameters alone out of a row's work.
//
// It also decides how each table of inputs is differentiated. A table that is short, or that feeds
// a value which a loop carries from step to step, becomes a pick among single inputs. The others
// stay lookups, and a long pick among hoisted values becomes one.
#include <set>

#include "compiler/ir/compile_error.h"
#include "compiler/ir/rewrite.h"
#include "compiler/ir/scopes.h"
#include "compiler/ir/terms.h"
#include "compiler/passes/passes.h"

namespace rcudaenv::compiler {
namespace {

constexpr int max_short_table = 16;
constexpr int max_carried_table = 256;

// The terms whose derivatives reach a value that a loop carries.
std::set<Term> find_carried(const Terms& roots) {
  std::set<Term> carried;
  const std::function<void(const Scope&, Term)> mark = [&](const Scope& loop, Term start) {
    post_order({start}, [&](Term x) {
      if (!x->active || x->scope != loop.id || !carried.insert(x).second) return Terms();
      if (is_loop_result(x)) mark(scope_of(x), inner_term(x));
      return x.is(Op::variable) ? Terms{next_of(x)} : active_args(x);
    });
  };
  for (const Term result : all_terms(roots)) {
    if (!is_loop_result(result) || !result->active) continue;
    Scope& loop = scope_of(result);
    const Terms reached = post_order({inner_term(result)}, [&](Term x) {
      return x->scope == loop.id ? active_args(x) : Terms();
    });
    const auto recurs = [&](Term x) {
      return x.is(Op::variable) && x->scope == loop.id && last_value(loop, x)->active;
    };
    if (any_of(reached, recurs)) mark(loop, inner_term(result));
  }
  return carried;
}

class Hoister {
 public:
  explicit Hoister(Unit& unit) : unit_(unit), ir_(unit.ir) {}

  void run(bool has_derivatives) {
    Terms roots = {unit_.objective};
    append(roots, unit_.results);
    if (has_derivatives) carried_ = find_carried(roots);
    unit_.objective = rows_(unit_.objective);
    for (Term& result : unit_.results) result = rows_(result);
    Rewriter host([](Term x) { return !x->active && x->scope == 0 ? x : Term(); }, split_lookup_);
    for (Term& value : values_) value = host(value);
    unit_.hoisted.values = to_outputs(values_);
    unit_.form = Unit::Form::hoisted;
  }

 private:
  Term keep(Term x) {
    if (is_invariant(x)) return x->active && !x.is(Op::input) ? new_input(x) : x;
    return x.is(Op::pick) && x->active ? join_pick(x) : Term();
  }

  Term new_input(Term value) {
    values_.push_back(value);
    return ir_.input(unit_.parameters + count_of(values_) - 1);
  }

  bool stays_whole(Term x, int length) const {
    if (length <= short_table_) ir_.longest_unrolled = std::max(ir_.longest_unrolled, length);
    if (carried_.count(x) == 0) return length > short_table_;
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
    const Terms choices = choices_of(x);
    if (!all_of(choices, is_invariant) || !stays_whole(x, count_of(choices))) return {};
    if (tables_.count(choices) == 0) {
      tables_[choices] = ir_.add_table({unit_.parameters + count_of(values_), count_of(choices)});
      for (const Term choice : choices) new_input(choice);
    }
    return ir_.make(Op::lookup, {rows_(x.arg(0))}, tables_[choices]);
  }

  Unit& unit_;
  Ir& ir_;
  int short_table_ = std::min(max_short_table, ir_.short_vector);
  std::set<Term> carried_;
  Terms values_;
  std::map<Terms, int> tables_;
  Rewriter::Copy split_lookup_ = [this](Term x, const Terms& args) {
    return split_lookup(x, args);
  };
  Rewriter rows_{[this](Term x) { return keep(x); }, split_lookup_};
};

}  // namespace

void hoist(Unit& unit, const Purpose& purpose) { Hoister(unit).run(purpose.order > 0); }

}  // namespace rcudaenv::compiler
