// The nodes of the IR: a DAG of pure operations, in which equal expressions are one node.
//
// It has no branches. Both sides of an `if` may be computed and one is selected, so every operation
// must be harmless on any operands. Nodes have no position in the code either: each is computed in
// the outermost scope that has its operands. A Unit (unit.h) says which nodes a program uses, and
// holds its effects in order.
#pragma once

#include <climits>
#include <deque>
#include <functional>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "compiler/ir/operations.h"
#include "compiler/ir/routine.h"
#include "support/containers.h"
#include "support/restore.h"

namespace rcudaenv::compiler {

class Ir;
struct Node;

// An index is an int that is the same in every lane: a loop's counter, or arithmetic on counters.
// In a user's kernel, which has one lane, it is any number that is known to be whole, of 64 bits if
// need be. A single is a float. R's values are all reals: singles exist only between `narrow` and
// `widen`. An array holds a fixed number of reals (arrays.h).
enum class Type { mask, index, real, single, array };

// In a user's kernel, a real is `narrow` if it came from a float array, `wide` if it came from a
// double array, and otherwise `loose`. Arithmetic takes the greatest width of its operands, and is
// done in float32 if that is `narrow`.
enum class Width { loose, narrow, wide };

// How often a value changes.
enum class Rate { constant, parameters, row };

// A handle to a node, or a null handle. `==` compares nodes, not the numbers that they stand for.
class Term {
 public:
  Term() = default;
  explicit Term(const Node* node) : node_(node) {}

  const Node* operator->() const { return node_; }
  bool exists() const { return node_ != nullptr; }
  Term arg(std::size_t i) const;
  bool is(Op op) const;
  bool is_constant() const { return is(Op::constant); }
  bool equals(double number) const;

  bool operator==(Term other) const { return node_ == other.node_; }
  bool operator!=(Term other) const { return node_ != other.node_; }
  bool operator<(Term other) const;  // older nodes come first

 private:
  const Node* node_ = nullptr;
};

using Terms = std::vector<Term>;

struct TermHash {
  std::size_t operator()(Term term) const { return std::hash<const Node*>{}(term.operator->()); }
};

template <class T>
using TermMap = std::unordered_map<Term, T, TermHash>;
using TermSet = std::unordered_set<Term, TermHash>;

struct Node {
  Op op = Op::constant;
  Type type = Type::real;
  Terms args{};
  int owner = 0;      // a scope, table or column, as the operation says
  int position = 0;   // within the owner
  double number = 0;  // the value of a constant
  int length = 0;     // of an array

  // The other members follow from those above.
  Ir* ir = nullptr;
  int id = 0;     // greater than the ids of its operands
  int scope = 0;  // the innermost scope whose variables it uses, or 0 for none
  Rate rate = Rate::constant;
  Width width = Width::loose;
  bool active = false;       // it may have a nonzero derivative in the inputs
  bool random = false;       // it depends on one of the Ir's `random_inputs`
  bool approximate = false;  // it may be NaN only because a quick function gave up
  double low = 0;            // the range of an index
  double high = 0;
};

// A loop or a function. Its id is greater than that of the scope around it. Differentiation appends
// variables and results to it.
struct Scope {
  int id = 0;
  int parent = 0;

  Terms variables;  // a loop's carried values, or a function's arguments
  Terms results;    // what a loop adds up over its steps, or what a function returns

  // A loop takes steps while counter < count, and while the variable `goes_on`, if any, is true.
  Term counter;
  Term count;
  Term goes_on;
  Term first;  // with `step`, only for a counter that doesn't go 0, 1, 2
  Term step;
  bool is_unbounded = false;  // reaching `count` is an error
  bool is_reversed = false;   // the counter goes down from count - 1
  Terms initial;              // the first value of each variable
  Terms next;                 // and its value in the following step

  // In the loop of max() or min(), the variables for the best element so far and its position.
  struct Search {
    Term best, position;
    bool is_for_max = false;
  } search;

  // The scope of a function's declared derivative, or 0. That scope's variables are the function's
  // arguments, its first result and the adjoint of that. Its results are the arguments' adjoints.
  int pullback = 0;

  bool is_routine() const { return !results.empty() && results[0].is(Op::routine); }
  bool is_loop() const { return counter.exists(); }
  bool has_fixed_steps() const { return count.is_constant() && !goes_on.exists(); }

  // Whether all lanes take the same steps.
  bool has_uniform_steps() const {
    return (count.is_constant() || count.is(Op::to_real)) && !goes_on.exists();
  }
};

// What a lookup reads: `length` inputs from `first` on, or constants.
struct Table {
  int first = 0;
  int length = 0;
  std::vector<double> constants{};
};

class Ir : NonCopyable {
 public:
  Ir() = default;

  // Applies an operation, with constant folding and the rewrites of simplify.h.
  Term make(Op op, Terms args, int owner = 0, int position = 0);

  // The node as described, without simplifying. It is added only if no equal node exists.
  Term intern(Node node);

  Term number(double x) { return intern({Op::constant, Type::real, {}, 0, 0, x}); }
  Term index(double x) { return intern({Op::constant, Type::index, {}, 0, 0, x}); }
  Term mask(bool x) { return intern({Op::constant, Type::mask, {}, 0, 0, x ? 1.0 : 0.0}); }
  Term zeros(int length) { return intern({Op::constant, Type::array, {}, 0, 0, 0, length}); }
  Term input(int position) { return make(Op::input, {}, 0, position); }

  Scope& add_scope();
  Scope& scope(int id) { return scopes_[static_cast<std::size_t>(id)]; }
  const Scope& scope(int id) const { return scopes_[static_cast<std::size_t>(id)]; }
  int scope_count() const { return static_cast<int>(scopes_.size()); }

  int add_table(Table table);
  const Table& table(int id) const { return tables_[static_cast<std::size_t>(id)]; }

  std::size_t size() const { return nodes_.size(); }
  const std::deque<Node>& nodes() const { return nodes_; }

  // Whether it is a thread program: a user's kernel or an environment's phase.
  bool is_for_threads = false;

  // Whether a "row" is a group of the data's rows, whose columns are vectors and matrices.
  bool has_groups() const { return largest_group > 0; }
  int largest_group = 0;

  // Whether teams of threads must be able to share a group's rows, which an array would prevent.
  bool needs_teams = false;

  // Whether what is computed from the parameters alone counts as a row's work, and isn't hoisted.
  bool repeats_for_rows = false;

  // The inputs before this position are random effects. Work on them is never hoisted, so their
  // derivatives of every order are those of a row.
  int random_inputs = 0;

  // The inputs from this position on have no derivatives, except for predictors.
  int active_inputs = INT_MAX;

  // It is set in a prior, which the host can interpret and whose arrays may thus be large.
  MakeRoutine make_routine = nullptr;
  std::vector<Routine> routines;
  bool is_prior() const { return make_routine != nullptr; }
  int max_array_elements() const { return is_prior() ? 10000000 : 8192; }

  // Indices stay within plus and minus this.
  double index_limit() const { return is_for_threads ? 0x1p52 : 2e9; }

  // Lowering increases this whenever terms that it has cached may have become unusable.
  int revision = 0;

  // While code is being lowered, where to find the user's expression that new nodes come from.
  const void* const* origin = nullptr;

  // Vectors, loops and tables up to this length may be unrolled.
  int short_vector = 0;

  // The greatest length of any that has been.
  int longest_unrolled = 0;

  // Whether to throw OutOfTime long before the limit on visits.
  bool is_hurried = false;

  // Multiplies the limit on the kernel's size (analysis/kernel_size.h).
  double size_allowance = 1;

  // Counts visits to nodes. Their number is limited, so that no pass can run for minutes.
  void spend(std::size_t visits);

  // Visits don't count while the result lives, so that inspecting a program can't get it refused.
  Restore<std::size_t> unmetered() const { return {visits_, 0}; }

  // Throws TooLarge, with advice, and blames the expression that made the most nodes.
  [[noreturn]] void refuse_size(const std::string& problem) const;

 private:
  struct SameOperation {
    std::size_t operator()(const Node* node) const;
    bool operator()(const Node* x, const Node* y) const;
  };

  std::deque<Node> nodes_;
  std::unordered_set<const Node*, SameOperation, SameOperation> known_;
  std::deque<Scope> scopes_{Scope()};  // the first stands for the whole program
  std::deque<Table> tables_;
  std::map<const void*, std::size_t> nodes_by_origin_;
  mutable std::size_t visits_ = 0;
};

inline Term Term::arg(std::size_t i) const { return node_->args[i]; }
inline bool Term::is(Op op) const { return node_->op == op; }
inline bool Term::equals(double number) const { return is_constant() && node_->number == number; }
inline bool Term::operator<(Term other) const { return node_->id < other->id; }

// Every term that `roots` reach through `children`, each once and after its children. It doesn't
// recurse, since an unrolled loop can be a chain of any length.
Terms post_order(const Terms& roots, const std::function<Terms(Term)>& children);

// Gives known[root]. First it sets known[x] = compute(x) for each new term that `root` reaches
// through `children`, with the children before their parent.
template <class T, class Children, class Compute>
const T& bottom_up(Term root, TermMap<T>& known, const Children& children, const Compute& compute) {
  const auto new_children = [&](Term x) { return known.count(x) > 0 ? Terms() : children(x); };
  for (const Term x : post_order({root}, new_children)) {
    if (known.count(x) == 0) known[x] = compute(x);
  }
  return known[root];
}

// What a select or a pick chooses among.
inline Terms choices_of(Term x) { return {x->args.begin() + 1, x->args.end()}; }

}  // namespace rcudaenv::compiler
