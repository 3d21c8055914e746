// An R value while a function is being lowered: its kind and shape are known, and its numbers are
// terms.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "compiler/frontend/source.h"
#include "compiler/ir/statements.h"

namespace rcudaenv::compiler {

struct Builtin;
struct Frame;
class LoopVector;

// Gives the element at a position: a whole real, from 0. It must tolerate any position.
using Generator = std::function<Term(Term position)>;

// The whole numbers first + 1, first + 1 + step and so on, up to `end`.
struct Stride {
  Term first, step, end;
};

// A short vector is *listed*: it has a term for each item. A long one has only a generator, which
// runs inside the loop that consumes it. If it is *stored*, that generator reads a local array.
struct Elements {
  Terms items;
  Generator generator;
  bool is_costly = false;  // each element runs a loop
  Term stored{};
  const std::vector<double>* constants = nullptr;  // set if they are a table of these

  // The elements generated so far. Generating one also records its failures, so they are forgotten
  // whenever lowering undoes work (see Ir::revision).
  std::map<Term, Term> generated{};
  int revision = 0;

  KernelArray* array = nullptr;  // set if the value is a reference to that array (arrays.h)
  std::optional<Stride> stride{};
  bool is_distinct = false;  // it is known that no two are equal

  std::shared_ptr<LoopVector> loop_vector{};  // set within a step of the loop that builds it
};

// What a value would be if a row's function were given whole columns (programs/whole_sample.h).
struct SampleShape {
  // A value that is computed from several usually has the one of theirs that is listed last.
  enum class Of {
    nothing,        // the same, or unknown
    summary,        // a function of a total
    column,         // a number for each row
    own,            // nonsense, since it is a vector within a row
    outside,        // the same: a column that was read from outside
    total,          // a sum over the rows, with other terms and factors
    outside_total,  // likewise, over a column from outside
  };

  Of of = Of::nothing;
  const void* origin = nullptr;        // of the sum
  Likeness likeness = Likeness::none;  // of a column from outside

  bool operator==(const SampleShape& other) const {
    return of == other.of && origin == other.origin && likeness == other.likeness;
  }
};

// The shape of a value that may be either.
inline SampleShape wider(SampleShape x, SampleShape y) { return x.of >= y.of ? x : y; }

using SharedStrings = std::shared_ptr<const Strings>;

struct ValueData;
using Value = std::shared_ptr<const ValueData>;

struct ValueData {
  Kind kind = Kind::null;
  Term length{};  // it may differ from row to row, except in a list
  std::shared_ptr<Elements> elements{};
  std::vector<int> dim{};
  bool is_array = false;  // of one dimension, as a table is. Only its shape tells it from a vector
  SharedStrings names{};
  SharedStrings row_names{};  // of a matrix
  SharedStrings column_names{};
  bool has_lost_names = false;  // R's value may have names that this lacks (names.h)
  SharedStrings labels{};
  std::string column{};  // the data's column that gave its labels, or of which it is a row
  std::vector<Value> fields{};

  // The user's own attributes, as a list. They are known only while it has the elements that it had
  // when they were set.
  Value attributes{};
  std::shared_ptr<Elements> attributed{};

  // A function is either built in or has code. A promise has code too.
  const Builtin* builtin = nullptr;
  const Expr* code = nullptr;
  Frame* frame = nullptr;  // where the code's names are looked up

  // A function or an unusable value may be a choice between its two `fields`. This mask then says
  // where it is the first.
  Term is_first{};

  std::string problem{};  // why it is unusable, or the name of a missing argument
  Term is_assigned{};     // a mask, if only some paths have assigned the variable

  Terms extents{};  // its dimensions in place of `dim`, unless all are constants

  std::string source{};              // the name of the array that it was copied from
  bool is_choice_of_arrays = false;  // its array depends on the path, so it can only be read

  Time time{};
  SampleShape sample_shape{};

  KernelArray* array() const { return elements ? elements->array : nullptr; }
  bool is_in_memory() const { return array() != nullptr && !array()->is_by_value; }
  bool is_undecided() const { return kind == Kind::unusable && is_first.exists(); }
  bool is_numeric() const { return kind <= Kind::real; }
  bool is_vector() const { return kind <= Kind::ordered; }
  bool has_labels() const { return labels != nullptr; }
  bool has_fixed_length() const { return length.exists() && length.is_constant(); }
  bool is_scalar() const { return is_vector() && length.equals(1); }
  bool is_listed() const { return is_vector() && !elements->generator; }
  bool is_stored() const {
    return is_vector() && elements->stored.exists() && length.equals(elements->stored->length);
  }
  int size() const { return static_cast<int>(length->number); }

  Term at(Term position) const;
  Term at(int position) const { return at(length->ir->number(position)); }

  // The element at a position of the vector, when that is recycled to `new_length`.
  Term recycled_at(Term position, Term new_length) const;
};

// An evaluated argument. The value is null for an empty one, as in `x[, 1]`.
struct Argument {
  std::string name;
  Value value;
  std::string missing{};  // the name of the caller's own argument, if it passes on a missing one
};

using Arguments = std::vector<Argument>;

Value make_value(ValueData data);
Value make_vector(Ir& ir, Terms items, Kind kind);
Value make_scalar(Term x, Kind kind = Kind::real);
Value make_unusable(std::string problem);
Value make_text(Ir& ir, const Strings& texts);

// A vector whose generator is a plain read, so is as cheap as a list of items.
Value make_view(Term length, Kind kind, Generator generator);

// A copy of `x`, after `change(copy)`.
template <class Change>
Value with(const Value& x, const Change& change) {
  ValueData copy = *x;
  change(copy);
  return make_value(std::move(copy));
}

// `x` with the kind and labels of `model`.
Value like(const Value& x, const Value& model);

// `x` with the length and elements of `numbers`.
Value with_numbers(const Value& x, const Value& numbers);

// `x` with another kind, and the elements that `generator` gives.
Value with_generator(const Value& x, Kind kind, Generator generator);

// `x` with the elements of a local array of its length.
Value with_array(const Value& x, Term array);

Value with_names(const Value& x, const SharedStrings& names);
Value with_sample_shape(const Value& x, SampleShape shape);

// The dimensions of `x`, whether or not they are constants.
Terms extents_of(const Value& x);
Value with_extents(const Value& x, const Terms& extents);  // `x` must have no dimensions

// A list's fields with their names. Any other value is its own only part.
Arguments parts_of(const Value& x);

// The library holds a sparse matrix as a list (R/library-linear-sparse.R).
inline bool holds_sparse(const Value& x) {
  return x && x->kind == Kind::list && x->names && !x->fields.empty() &&
         x->names->front() == ".pattern";
}

Kind kind_of(ElementType type);

// The text of a constant string, or none.
std::optional<std::string> constant_text(const Value& x);

// Says what `x` is for an error message, such as "a 2 x 3 matrix".
std::string describe(const Value& x);

// If `x` is a row of a matrix column, sentences that say so, each after a space.
std::string note_on_row(const Value& x);

}  // namespace rcudaenv::compiler
