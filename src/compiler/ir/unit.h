// A whole program in the IR: what a front end produces, and what each pass rewrites.
//
// A row program (a likelihood or a map) starts as pure results. The passes turn those into
// contributions to sums, and then into effects, which a row function can carry out. A thread
// program (a user's kernel or an environment's phase) is a tree of statements from the start.
#pragma once

#include <optional>

#include "compiler/ir/slot_map.h"
#include "compiler/ir/staging.h"
#include "compiler/ir/statements.h"

namespace rcudaenv::compiler {

// Nested loops, outermost first.
using Loops = std::vector<const Scope*>;

// The results of a likelihood are one flat array of sums, which starts with these slots.
// The gradient follows, with a slot for each input, and then the slots of any HessianEntries.
enum Slot {
  value_slot,
  failure_slot,  // how many rows fail, or in results by row the site of the failure
  detail_slot,
  derivatives_slot
};

// Second derivatives are entries of *half the Hessian*: a matrix that gives the Hessian when added
// to its transpose, which lets most pairs be computed once. Several may be in one place.
struct HessianEntry {
  int slot;
  int row;
  int column;
};

using HessianEntries = std::vector<HessianEntry>;

// An addend of the sum in `slot`. It is added once for each step of `loops`.
struct Contribution {
  Loops loops;
  Term slot;       // a real that is a whole number
  int first_slot;  // the range of `slot`
  int last_slot;
  Term value;

  bool has_fixed_slot() const { return loops.empty() && slot.is_constant(); }
};

// The product of the loops' counts, which must be constants. It may be too large for an int.
double steps_of(const Loops& loops);

// The number of the current step of such loops, from 0, as a real.
Term step_of(Ir& ir, const Loops& loops);

bool have_fixed_steps(const Loops& loops);

// One of the two vectors of an outer product. It holds the first of `terms` at every step of
// `loops`, then the second at every step, and so on.
struct Factors {
  Loops loops;
  Terms terms;

  int steps() const { return static_cast<int>(steps_of(loops)); }
  int size() const { return count_of(terms) * steps(); }

  // The position of `term`, which is appended if it is new.
  int include(Term term) { return find_or_add(terms, term); }
};

// Contributions that are entries of one outer product, as those to X'WX are. Adding up the whole
// product costs far less than adding each entry across the lanes.
struct OuterProduct {
  // The sum in `slot` gets down[i] * across[j].
  struct Entry {
    int slot;
    int i;
    int j;
  };

  Factors across;
  Factors down;
  std::vector<Entry> wanted;
};

// Where a row function sends a value. Each sink numbers its own slots.
enum class Sink {
  output,       // a sum that the skeleton keeps for each thread. Its slot is a constant
  accumulator,  // a sum in memory, whose slot is the same in every lane
  factor,       // an element of the next outer product's vectors: `across`, and then `down`
  outer,        // adds that product to the accumulators from this slot on, and ignores the value
  scatter,      // a fixed-point sum, with any slot
  store,        // the row's own result, in a tile, with any slot
  stage,        // the same, but it is set and not added to, and its slot is the same in every lane
};

// Adds `value` to a slot of a sink, once for each step of `loops`.
struct Effect {
  Sink sink;
  Loops loops;
  Term slot;
  Term value;
  int across = 0;  // the size of an outer product
  int down = 0;
};

// Effects that send the values to the outputs 0, 1, 2 and so on.
std::vector<Effect> to_outputs(const Terms& values);

// Which of a likelihood's slots each sink holds.
struct SumLayout {
  std::vector<int> outputs;  // the slot of each
  SlotMap accumulated;
  SlotMap scattered;
  SlotMap stored;
  std::vector<std::pair<int, int>> from_products;  // a slot, and its place among the accumulators
  int accumulator_slots = 0;                       // those of `accumulated`, and then the products
};

// The work on the parameters alone, which the host interprets once for all rows. The derivatives
// are those of the sum of the hoisted values, each times its seed.
struct HoistedWork {
  std::vector<Effect> values;  // which are the inputs that follow the parameters
  std::vector<Effect> gradient;

  // `hessian` has `slots` results. They are the gradient, then each value's own gradient in the
  // parameters of its support, and then the entries of `curvature`.
  std::vector<Effect> hessian;
  std::vector<SlotMap> supports;
  bool has_jacobian = false;  // if not, the values' own gradients are left out
  HessianEntries curvature;
  int slots = 0;
};

// The column of the row's weight, which is 0 in the lanes past the last row.
constexpr int weight_column = -1;

struct ColumnSource {
  std::string name;
  const char* element;  // its C++ type
};

// One of the user's parameters, which is `length` inputs.
struct NamedInputs {
  std::string name;  // which is empty for an unnamed argument of a map
  int first;
  int length;
};

// The first of a row's run-time errors.
struct Failure {
  Term failed;  // a mask
  Term site;    // which FailureSite, counted from 1, or 0 for none
  Term detail;  // the number that replaces "{}" in the site's message
};

struct Unit {
  enum class Kind { likelihood, map, kernel, phase };

  // How far the passes have come. The verifier checks what each form promises.
  enum class Form {
    lowered,
    hoisted,         // a row uses no differentiable work on the parameters alone
    differentiated,  // contributions and products have replaced the results
    routed,          // effects have replaced everything else
  };

  Kind kind{};
  Form form = Form::lowered;
  Ir ir;

  // What a row program reads.
  std::vector<ColumnSource> columns;
  std::vector<NamedInputs> names;
  int parameters = 0;
  Term weight;

  // What it computes. A pass turns the failure into results.
  Terms results;
  Failure failure;
  Term objective;  // the value to differentiate
  HoistedWork hoisted;
  std::vector<Contribution> contributions;
  std::vector<OuterProduct> products;
  std::vector<Effect> effects;

  // Where a likelihood's sums go.
  int slots = 0;
  HessianEntries hessian;
  SumLayout layout;

  // What it leaves to other kernels. Two of those are row functions too, of the data alone.
  Stages stages;
  std::vector<Effect> preparation;
  std::vector<Effect> key_effects;

  // A thread program.
  KernelBody body{};

  bool has_rows() const { return kind == Kind::likelihood || kind == Kind::map; }
  int inputs() const { return parameters + count_of(hoisted.values); }

  // Such as "beta[2]", or none if the input isn't one of the user's parameters.
  std::optional<std::string> input_name(int input) const;
};

}  // namespace rcudaenv::compiler
