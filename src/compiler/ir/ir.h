// The IR: a DAG of pure scalar operations, in which equal expressions are one node.
//
// It has no branches. Both sides of an `if` are computed and one is selected, so every operation
// must be harmless on any operands. Nodes have no place either: each is computed in the outermost
// scope that has its operands. Only a user's kernel has effects too, in an order (statements.h).
#pragma once

#include <rcudaenv/core/config.h>

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <unordered_set>
#include <vector>

#include "compiler/ir/operations.h"

namespace rcudaenv::compiler {

class Ir;
struct Node;

// An index is an int that is the same in every lane: a loop's counter, or arithmetic on counters.
// In a user's kernel, which has one lane, it is any number that is known to be whole, of 64 bits if
// need be. A single is a float. R's values are all reals: singles exist only between `narrow` and
// `widen`.
enum class Type { mask, index, real, single };

// In a user's kernel, what a real came from: a float array, a double array, or neither. Arithmetic
// takes the last that any operand has, and is in float32 if that is `narrow`.
enum class Width { loose, narrow, wide };

// How often a value changes.
enum class Rate { constant, parameters, row };

// A handle to a node, or to none. `==` compares nodes, not the numbers that they stand for.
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
  bool operator<(Term other) const;  // by age

 private:
  const Node* node_ = nullptr;
};

using Terms = std::vector<Term>;

struct TermHash {
  std::size_t operator()(Term term) const { return std::hash<const Node*>{}(term.operator->()); }
};

struct Node {
  Op op = Op::constant;
  Type type = Type::real;
  Terms args{};
  int owner = 0;      // a scope, table or column, as the operation says
  int position = 0;   // within the owner
  double number = 0;  // of a constant

  // The rest follows from those.
  Ir* ir = nullptr;
  int id = 0;     // above those of its args
  int scope = 0;  // the innermost whose variables it uses; 0 for none
  Rate rate = Rate::constant;
  Width width = Width::loose;
  bool active = false;       // may have a slope in the parameters
  bool approximate = false;  // may be NaN only because a quick function gave up
  double low = 0;            // the range of an index
  double high = 0;
};

// A loop or a function. Its id is above that of the scope around it. Derivatives append to it.
struct Scope {
  int id = 0;
  int parent = 0;

  Terms variables;  // a loop's carried values, or a function's arguments
  Terms results;    // what a loop adds up over its steps, or what a function returns

  // A loop takes steps while counter < count, and `goes_on` if it has one.
  Term counter;
  Term count;
  Term goes_on;
  Term first;  // and `step`, of a counter that doesn't go 0, 1, 2
  Term step;
  bool is_unbounded = false;  // reaching `count` is an error
  Terms initial;              // of each variable
  Terms next;

  // Where it is the loop of max() or min(): the variables for that element and its position.
  struct Search {
    Term best, position;
    bool is_for_max = false;
  } search;

  bool is_loop() const { return counter.exists(); }
  bool has_fixed_steps() const { return count.is_constant() && !goes_on.exists(); }
};

// What a lookup reads: `length` inputs from `first` on, or constants.
struct Table {
  int first = 0;
  int length = 0;
  std::vector<double> constants{};
};

class Ir {
 public:
  Ir();
  Ir(const Ir&) = delete;
  Ir& operator=(const Ir&) = delete;

  // The simplest term for an operation.
  Term make(Op op, Terms args, int owner = 0, int position = 0);

  // The node as described, without simplifying.
  Term intern(Node node);

  Term number(double x) { return intern({Op::constant, Type::real, {}, 0, 0, x}); }
  Term index(double x) { return intern({Op::constant, Type::index, {}, 0, 0, x}); }
  Term mask(bool x) { return intern({Op::constant, Type::mask, {}, 0, 0, x ? 1.0 : 0.0}); }
  Term input(int position) { return make(Op::input, {}, 0, position); }

  Scope& add_scope();
  Scope& scope(int id) { return scopes_[static_cast<std::size_t>(id)]; }

  int add_table(Table table);
  const Table& table(int id) const { return tables_[static_cast<std::size_t>(id)]; }

  std::size_t size() const { return nodes_.size(); }
  const std::deque<Node>& nodes() const { return nodes_; }

  // Whether it is for a user's kernel.
  bool is_for_threads = false;

  // Whether a "row" is a group of the data's rows, whose columns are vectors and matrices.
  bool has_groups = false;
  int largest_group = 0;

  // Whether what is computed from the parameters alone counts as a row's work, and isn't staged.
  bool repeats_for_rows = false;

  // Indices stay within plus and minus this.
  double index_limit() const { return is_for_threads ? 0x1p52 : 2e9; }

  // Counts the times that work was thrown away, for whoever remembers terms that came with it.
  int revision = 0;

  // Called now and then during long work. It may throw.
  std::function<void()> poll = [] {};

  // While code is being lowered, where to find the user's expression that new nodes come from.
  const void* const* origin = nullptr;

  // Of the vectors, loops and tables that were short enough to unroll.
  int longest_unrolled = 0;

  // How many times the usual limit its kernel may be (kernel_size.h).
  double size_allowance = 1;

  // Counts the visits of passes to nodes, which have a limit as the nodes do.
  void spend(std::size_t visits);

  // Throws TooLarge, with the cure, and blames the expression that made the most nodes.
  [[noreturn]] void refuse_size(const std::string& problem) const;

 private:
  struct SameOperation {
    std::size_t operator()(const Node* node) const;
    bool operator()(const Node* x, const Node* y) const;
  };

  std::deque<Node> nodes_;
  std::unordered_set<const Node*, SameOperation, SameOperation> known_;
  std::deque<Scope> scopes_;
  std::deque<Table> tables_;
  std::map<const void*, std::size_t> nodes_by_origin_;
  std::size_t visits_ = 0;
};

inline Term Term::arg(std::size_t i) const { return node_->args[i]; }
inline bool Term::is(Op op) const { return node_->op == op; }
inline bool Term::equals(double number) const { return is_constant() && node_->number == number; }
inline bool Term::operator<(Term other) const { return node_->id < other->id; }

// Every term that `roots` reach through `children`, each once and after its children. It doesn't
// recurse, since an unrolled loop can be a chain of any length.
Terms post_order(const Terms& roots, const std::function<Terms(Term)>& children);

// Indexes a vector with the ints that nodes hold.
template <class Vector>
decltype(auto) item(Vector& vector, i64 position) {
  return vector[static_cast<std::size_t>(position)];
}

template <class Vector>
int count_of(const Vector& vector) {
  return static_cast<int>(vector.size());
}

}  // namespace rcudaenv::compiler
