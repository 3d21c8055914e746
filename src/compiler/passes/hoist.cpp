// Takes what depends on the parameters alone out of a row's work.
//
// It also decides how each table of inputs is differentiated. A short table becomes a pick among
// single inputs. The others stay lookups, and a long pick among hoisted values becomes one, as does
// a hoisted array.
#include "compiler/ir/arrays.h"
#include "compiler/ir/rewrite.h"
#include "compiler/ir/scopes.h"
#include "compiler/ir/terms.h"
#include "compiler/passes/passes.h"

namespace rcudaenv::compiler {
namespace {

constexpr int max_short_table = 16;

class Hoister {
 public:
  explicit Hoister(Unit& unit) : unit_(unit), ir_(unit.ir) {}

  void run() {
    unit_.objective = rows_(unit_.objective);
    for (Term& result : unit_.results) result = rows_(result);
    Rewriter host([](Term x) { return !x->active && x->scope == 0 ? x : Term(); }, split_lookup_);
    for (Term& value : values_) value = host(value);
    unit_.hoisted.values = to_outputs(values_);
    unit_.form = Unit::Form::hoisted;
  }

 private:
  Term keep(Term x) {
    if (is_invariant(x) && is_array(x) && !x.is_constant())
      return tabulate(ir_, x->length, 0, [&](Term i) { return rows_(element(x, i)); });
    if (is_invariant(x)) return x->active && !x.is(Op::input) ? new_input(x) : x;
    if (x.is(Op::element) && is_invariant(x.arg(0))) {
      Terms args = {x.arg(1)};
      append(args, unpack(x.arg(0)));
      return rows_(ir_.make(Op::pick, args));
    }
    return x.is(Op::pick) && x->active ? join_pick(x) : Term();
  }

  Term new_input(Term value) {
    values_.push_back(value);
    return ir_.input(unit_.parameters + count_of(values_) - 1);
  }

  bool stays_whole(int length) const {
    if (length <= short_table_) ir_.longest_unrolled = std::max(ir_.longest_unrolled, length);
    return length > short_table_;
  }

  Term split_lookup(Term x, Terms args) {
    if (!x.is(Op::lookup) || !x->active) return {};
    const Table& table = ir_.table(x->owner);
    if (table.first < ir_.random_inputs || stays_whole(table.length)) return {};
    for (int i = 0; i < table.length; ++i) args.push_back(ir_.input(table.first + i));
    return ir_.make(Op::pick, args);
  }

  Term join_pick(Term x) {
    const Terms choices = choices_of(x);
    const auto can_hoist = [](Term y) { return is_invariant(y) && !y->random; };
    if (!all_of(choices, can_hoist) || !stays_whole(count_of(choices))) return {};
    if (tables_.count(choices) == 0) {
      tables_[choices] = ir_.add_table({unit_.parameters + count_of(values_), count_of(choices)});
      for (const Term choice : choices) new_input(choice);
    }
    return ir_.make(Op::lookup, {rows_(x.arg(0))}, tables_[choices]);
  }

  Unit& unit_;
  Ir& ir_;
  int short_table_ = std::min(max_short_table, ir_.short_vector);
  Terms values_;
  std::map<Terms, int> tables_;
  Rewriter::Copy split_lookup_ = [this](Term x, const Terms& args) {
    return split_lookup(x, args);
  };
  Rewriter rows_{[this](Term x) { return keep(x); }, split_lookup_};
};

}  // namespace

void hoist(Unit& unit, const Purpose& /*purpose*/) { Hoister(unit).run(); }

}  // namespace rcudaenv::compiler
