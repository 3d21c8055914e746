#include "compiler/ir/verify.h"

#include <array>
#include <set>
#include <stdexcept>

#include "compiler/ir/scopes.h"

namespace rcudaenv::compiler {
namespace {

using std::string;
using ScopeIds = std::set<int>;

// Such as "real add(real exp, index counter)".
string describe(Term x, bool with_operands = true) {
  constexpr std::array types = {"mask ", "index ", "real ", "single ", "array "};
  string text = item(types, static_cast<int>(x->type)) + string(operation_of(x->op).name);
  if (!with_operands || x->args.empty()) return text;
  return text + "(" + joined(x->args, [](Term y) { return describe(y, false); }) + ")";
}

// `letter` is from the signature of an Operation.
bool has_type(Term x, char letter, Type result) {
  constexpr std::array<std::string_view, 5> letters = {"ma", "iwa", "rwfa", "sfa", "va"};
  if (letter == 'n') return x->type == result;
  return item(letters, static_cast<int>(x->type)).find(letter) != std::string_view::npos;
}

// Whether a whole number is from `first` to `last`. A real that varies has no known range.
bool stays_within(Term x, double first, double last) {
  if (x.is(Op::to_real)) x = x.arg(0);
  return (x->type != Type::index && !x.is_constant()) || (x->low >= first && x->high <= last);
}

class Verifier {
 public:
  Verifier(const Unit& unit, const string& pass)
      : unit_(unit), pass_(pass), needs_(unit.ir.size()) {}

  void run() {
    check_form();
    add_host_uses();
    const std::size_t host_uses = uses_.size();
    add_row_uses();
    add_statement_uses(unit_.body.statements, {});

    const Terms used = reach(0, uses_.size());
    for (const Term x : used) check_node(x);
    check_loops(used);
    for (const Use& use : uses_) check_visible(use.term, use.scopes);

    for (const Term x : reach(0, host_uses)) {
      require(!x.is(Op::column) && !x.is(Op::size), x, "reads a row, but the host computes it");
      require(last_input(x) < unit_.parameters, x, "reads a hoisted value, but is hoisted itself");
    }
    if (unit_.form == Unit::Form::hoisted) check_hoisted();
  }

 private:
  // A term that the unit itself refers to, and the loops that are open there.
  struct Use {
    Term term;
    ScopeIds scopes;
  };

  void require(bool holds, const char* problem) const {
    if (!holds) throw std::logic_error("The IR is invalid after `" + pass_ + "`: " + problem + ".");
  }

  void require(bool holds, Term x, const char* problem) const {
    if (holds) return;
    require(false, ("node " + std::to_string(x->id) + ", " + describe(x) + ", " + problem).c_str());
  }

  void check_form() const {
    require(
        unit_.form < Unit::Form::differentiated ||
            (unit_.results.empty() && !unit_.objective.exists() && !unit_.failure.failed.exists()),
        "some results have been left behind");
    require(unit_.form == Unit::Form::differentiated ||
                (unit_.contributions.empty() && unit_.products.empty()),
            "some contributions have no sink");
  }

  // `letter` is the type that the term must have.
  void add_use(Term x, char letter, const Loops& loops = {}) {
    require(x.exists() && x->ir == &unit_.ir, "a term is missing, or belongs to another program");
    require(has_type(x, letter, x->type), x, "has the wrong type for its use");
    ScopeIds scopes;
    for (const Scope* loop : loops) scopes.insert(loop->id);
    uses_.push_back({x, std::move(scopes)});
  }

  // What controls each loop is computed within the loops around it.
  void add_heads(const Loops& loops) {
    Loops open;
    for (const Scope* loop : loops) {
      require(loop->is_loop(), "a function is used as a loop");
      add_use(loop->count, 'w', open);
      if (loop->step.exists()) add_use(loop->first, 'w', open);
      if (loop->step.exists()) add_use(loop->step, 'w', open);
      open.push_back(loop);
      if (loop->goes_on.exists()) add_use(loop->goes_on, 'm', open);
    }
  }

  void add_sum(const Loops& loops, Term slot, char slot_type, Term value) {
    add_heads(loops);
    add_use(slot, slot_type, loops);
    add_use(value, 'r', loops);
  }

  void add_host_uses() {
    const HoistedWork& work = unit_.hoisted;
    for (const auto* effects : {&work.values, &work.gradient, &work.hessian}) {
      for (const Effect& x : *effects) add_sum(x.loops, x.slot, 'w', x.value);
    }
  }

  void add_row_uses() {
    for (const Term x : unit_.results) add_use(x, 'r');
    if (unit_.objective.exists()) add_use(unit_.objective, 'r');
    if (unit_.failure.failed.exists()) {
      add_use(unit_.failure.failed, 'm');
      add_use(unit_.failure.site, 'r');
      add_use(unit_.failure.detail, 'r');
    }
    for (const Contribution& x : unit_.contributions) {
      add_sum(x.loops, x.slot, 'r', x.value);
      require(x.first_slot >= 0 && x.last_slot < unit_.slots &&
                  stays_within(x.slot, x.first_slot, x.last_slot),
              x.slot, "is a slot outside its range");
    }
    for (const OuterProduct& product : unit_.products) {
      for (const Factors* side : {&product.across, &product.down}) {
        add_heads(side->loops);
        for (const Term x : side->terms) add_use(x, 'r', side->loops);
      }
      for (const auto& [slot, i, j] : product.wanted) {
        require(slot < unit_.slots && i < product.down.size() && j < product.across.size(),
                "an entry lies outside its outer product");
      }
    }
    add_effect_uses();
    add_stage_uses(unit_.preparation, unit_.stages.prepared_columns);
    add_stage_uses(unit_.key_effects, unit_.stages.key_results);
  }

  void add_stage_uses(const std::vector<Effect>& effects, int slots) {
    for (const Effect& x : effects) {
      add_sum(x.loops, x.slot, 'i', x.value);
      require(stays_within(x.slot, 0, slots - 1), x.slot, "is a slot outside its sink");
    }
  }

  void add_effect_uses() {
    const SumLayout& layout = unit_.layout;
    int outputs = 0;
    double factors = 0;  // that the next outer product has been given
    for (const Effect& x : unit_.effects) {
      const bool slot_may_vary = x.sink == Sink::scatter || x.sink == Sink::store;
      add_sum(x.loops, x.slot, slot_may_vary ? 'w' : 'i', x.value);
      if (x.sink == Sink::output) {
        require(x.loops.empty() && x.slot.equals(outputs++), x.slot, "isn't the next output");
      } else if (x.sink == Sink::factor) {
        require(x.slot->low == factors, x.slot, "isn't the next factor");
        factors += steps_of(x.loops);
      } else {
        const bool is_in_tile = x.sink == Sink::store || x.sink == Sink::stage;
        const int size = x.sink == Sink::scatter ? layout.scattered.size()
                         : is_in_tile ? std::max(layout.stored.size(), unit_.stages.slots)
                                      : layout.accumulator_slots;
        const int span = std::max(1, x.across * x.down);
        require(stays_within(x.slot, 0, size - span), x.slot, "is a slot outside its sink");
        if (x.sink != Sink::outer) continue;
        require(factors == x.across + x.down, "an outer product lacks some of its factors");
        factors = 0;
      }
    }
  }

  void add_statement_uses(const Statements& statements, const Loops& loops) {
    for (const Statement& statement : statements) {
      const Term x = statement.term;
      add_use(x, statement.loop != nullptr ? 'm' : 'a', loops);
      if (statement.loop == nullptr) {
        require(has_effect(x->op), x, "is a statement, but has no effect");
        require(x->scope == (loops.empty() ? 0 : loops.back()->id), x, "is in the wrong loop");
        require(statements_.empty() || *statements_.rbegin() < x, x, "is out of order");
        statements_.insert(x);
        continue;
      }
      Loops inner = loops;
      inner.push_back(statement.loop);
      add_heads(inner);
      add_statement_uses(statement.body, inner);
    }
  }

  // All that some of the uses need, oldest first. It checks the references that it follows.
  Terms reach(std::size_t first, std::size_t end) const {
    std::vector<bool> is_seen(unit_.ir.size());
    Terms found;
    const auto add = [&](Term x) {
      require(x.exists() && x->ir == &unit_.ir, "a term is missing, or belongs to another program");
      if (!item(is_seen, x->id)) found.push_back(x);
      item(is_seen, x->id) = true;
    };
    for (std::size_t i = first; i < end; ++i) add(uses_[i].term);
    for (std::size_t visited = 0; visited < found.size();) {
      const Term x = found[visited++];  // add() appends to it
      for (const Term arg : x->args) add(arg);
      if (!x.is(Op::variable) && !x.is(Op::call) && !is_loop_result(x)) continue;
      require(x->owner > 0 && x->owner < unit_.ir.scope_count(), x, "has no scope");
      const Scope& scope = scope_of(x);
      const bool is_variable = x.is(Op::variable) || x.is(Op::last);
      require(x->position < count_of(is_variable ? scope.variables : scope.results), x,
              "isn't among those of its scope");
      if (!x.is(Op::variable)) add(inner_term(x));
      if (!scope.is_loop()) continue;
      require(scope.initial.size() == scope.variables.size() &&
                  scope.next.size() == scope.variables.size(),
              x, "is of a loop that lacks an initial or next value");
      if (scope.goes_on.exists()) add(scope.goes_on);
      if (x.is(Op::variable)) add(initial_of(x));
      if (x.is(Op::variable)) add(next_of(x));
    }
    std::sort(found.begin(), found.end());
    return found;
  }

  void check_signature(Term x) const {
    const Operation& operation = operation_of(x->op);
    require(operation.op == x->op, "the table of operations isn't in the order of `Op`");
    std::string_view letters = operation.signature.substr(0, operation.signature.find('>'));
    const bool repeats = !letters.empty() && letters.back() == '*';
    if (repeats) letters.remove_suffix(1);
    require(repeats ? x->args.size() + 1 >= letters.size() : x->args.size() == letters.size(), x,
            "has the wrong number of operands");
    for (std::size_t i = 0; i < x->args.size(); ++i) {
      require(has_type(x.arg(i), letters[std::min(i, letters.size() - 1)], x->type), x,
              "has an operand of the wrong type");
    }
    require(has_type(x, operation.signature.back(), x->type), x, "has the wrong type");
  }

  // The highest position among the inputs that a node reads, or -1.
  int last_input(Term x) const {
    if (x.is(Op::input)) return x->position;
    if (!x.is(Op::lookup) || !x->active) return -1;
    const Table& table = unit_.ir.table(x->owner);
    return table.first + table.length - 1;
  }

  void check_node(Term x) {
    check_signature(x);
    const int last = last_input(x);
    require(last < first_predictor ? last < unit_.inputs()
                                   : last - first_predictor < count_of(unit_.stages.predictors),
            x, "reads an input that doesn't exist");
    if (x.is(Op::lookup) || x.is(Op::pick)) {
      const int length = x.is(Op::pick) ? count_of(x->args) - 1 : unit_.ir.table(x->owner).length;
      require(stays_within(x.arg(0), 0, length - 1), x, "can read outside its table");
    }
    if (is_on_arrays(x->op)) {
      const bool has_array = x.is(Op::element) || x.is(Op::replace);
      require(stays_within(x.arg(has_array ? 1 : 0), 0, (has_array ? x.arg(0) : x)->length - 1), x,
              "can reach outside its array");
    }
    if (x.is(Op::add) || x.is(Op::select))
      require(x->args.rbegin()[0]->length == x->args.rbegin()[1]->length, x, "mixes two lengths");
    if (x.is(Op::column) && unit_.has_rows())
      require(x->owner < count_of(unit_.columns), x, "reads a column that doesn't exist");
    if (touches_array(x->op))
      require(x->owner < count_of(unit_.body.arrays), x, "uses an array that doesn't exist");
    if (has_effect(x->op)) require(statements_.count(x) > 0, x, "isn't among the statements");

    ScopeIds& needs = item(needs_, x->id);
    if (x.is(Op::counter) || x.is(Op::variable)) needs = {x->owner};
    if (has_effect(x->op) && x->scope != 0) needs = {x->scope};
    for (const Term arg : x->args) {
      require(arg < x, x, "is older than its operand");
      needs.insert(item(needs_, arg->id).begin(), item(needs_, arg->id).end());
    }
    require(lies_below(x, x->scope + 1), x, "lies outside a scope that it uses");
  }

  void check_visible(Term x, const ScopeIds& open) const {
    const ScopeIds& needs = item(needs_, x->id);
    require(std::includes(open.begin(), open.end(), needs.begin(), needs.end()), x,
            "is used outside a loop or function whose variables it reads");
  }

  // Whether all the scopes that `x` uses have ids below `id`, as those around that scope do.
  bool lies_below(Term x, int id) const {
    const ScopeIds& needs = item(needs_, x->id);
    return needs.lower_bound(id) == needs.end();
  }

  static bool have_one_type(Term x, Term y) { return x->type == y->type && x->length == y->length; }

  void check_variable(Term x) const {
    require(have_one_type(initial_of(x), x) && have_one_type(next_of(x), x), x,
            "has an initial or next value of another type");
    require(lies_below(initial_of(x), x->owner), x, "starts from a value of its own loop");
  }

  void check_call(Term x, const Scope& function) const {
    require(!function.is_loop() &&
                std::equal(x->args.begin(), x->args.end(), function.variables.begin(),
                           function.variables.end(), have_one_type),
            x, "doesn't match the arguments of its function");
    check_visible(inner_term(x), {function.id});
  }

  // A loop's results have as operands all that its steps read from outside. That is how the other
  // checks, the scheduler and the reverse sweep know what the loop depends on.
  void check_loops(const Terms& used) const {
    std::map<int, Terms> results;  // by loop
    for (const Term x : used) {
      if (x.is(Op::variable) && scope_of(x).is_loop()) check_variable(x);
      if (x.is(Op::call)) check_call(x, scope_of(x));
      if (!is_loop_result(x)) continue;
      require(scope_of(x).is_loop() && lies_below(x, x->owner), x, "lies within its own loop");
      require(inner_term(x)->type == x->type, x, "differs in type from the value in its loop");
      results[x->owner].push_back(x);
    }
    for (const auto& [id, siblings] : results) {
      Terms inner;
      std::set<Term> operands;
      for (const Term x : siblings) {
        inner.push_back(inner_term(x));
        operands.insert(x->args.begin(), x->args.end());
      }
      for (const Term x : slice_of(unit_.ir.scope(id), inner).free)
        require(operands.count(x) > 0, x, "is read by a loop, but isn't an operand of its results");
    }
  }

  // Invariants that have no derivative stay, since the host computes those for the kernel anyway.
  void check_hoisted() const {
    Terms roots = unit_.results;
    roots.push_back(unit_.objective);
    post_order(roots, [&](Term x) {
      if (!is_invariant(x) || x->type == Type::array) return dependencies(x);
      require(!x->active || x.is(Op::input), x, "depends on the parameters alone, but is in a row");
      return Terms();
    });
  }

  const Unit& unit_;
  const string& pass_;
  std::vector<Use> uses_;
  std::set<Term> statements_;
  std::vector<ScopeIds> needs_;  // by node: the scopes that must be open where it is computed
};

}  // namespace

void verify(const Unit& unit, const string& pass) {
  const auto unmetered = unit.ir.unmetered();
  Verifier(unit, pass).run();
}

}  // namespace rcudaenv::compiler
