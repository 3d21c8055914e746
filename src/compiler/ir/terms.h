// Operators and helpers that build the IR, so that code which makes a formula reads as one.
#pragma once

#include <optional>

#include "compiler/ir/ir.h"

namespace rcudaenv::compiler {

template <class... More>
Term apply(Op op, Term first, More... more) {
  return first->ir->make(op, {first, more...});
}

// The number x, in the IR of `beside`.
inline Term number(Term beside, double x) { return beside->ir->number(x); }

inline Term operator+(Term x, Term y) { return apply(Op::add, x, y); }
inline Term operator-(Term x, Term y) { return apply(Op::subtract, x, y); }
inline Term operator*(Term x, Term y) { return apply(Op::multiply, x, y); }
inline Term operator/(Term x, Term y) { return apply(Op::divide, x, y); }
inline Term operator-(Term x) { return apply(Op::negate, x); }
inline Term operator+(Term x, double y) { return x + number(x, y); }
inline Term operator-(Term x, double y) { return x - number(x, y); }
inline Term operator*(Term x, double y) { return x * number(x, y); }
inline Term operator-(double x, Term y) { return number(y, x) - y; }
inline Term operator/(double x, Term y) { return number(y, x) / y; }

// Comparisons are false where either side is NaN.
inline Term less(Term x, Term y) { return apply(Op::less, x, y); }
inline Term at_most(Term x, Term y) { return apply(Op::at_most, x, y); }
inline Term equal(Term x, Term y) { return apply(Op::equal, x, y); }
inline Term less(Term x, double y) { return less(x, number(x, y)); }
inline Term at_most(double x, Term y) { return at_most(number(y, x), y); }
inline Term equal(Term x, double y) { return equal(x, number(x, y)); }
inline Term is_missing(Term x) { return apply(Op::is_nan, x); }

inline Term operator&(Term x, Term y) { return apply(Op::both, x, y); }
inline Term operator|(Term x, Term y) { return apply(Op::either, x, y); }
inline Term operator~(Term x) { return apply(Op::negation, x); }
inline Term select(Term mask, Term yes, Term no) { return apply(Op::select, mask, yes, no); }
inline Term select(Term mask, Term yes, double no) { return select(mask, yes, number(yes, no)); }

// The parts of a term that is `value` where `mask` holds, and otherwise zero.
struct Guarded {
  Term mask;
  Term value;
};

std::optional<Guarded> as_guarded(Term x);

// R's logicals are the numbers 1, 0 and NA.
inline Term logical(Term is_true, Term missing) { return apply(Op::logical, is_true, missing); }
inline Term logical(Term mask) { return logical(mask, mask->ir->mask(false)); }
Term is_true(Term x);
inline Term is_false(Term x) { return ~is_true(x) & ~is_missing(x); }

// x + y, for a sum that needn't round as R's does. It may fuse with a product, and it drops a zero.
Term accumulate(Term x, Term y);

// Whether the index is the counter of a loop that takes either `count` steps or none.
bool is_counter_of(Term index, Term count);

// These take whole numbers from 0 up, and use index arithmetic where they can.
Term quotient(Term x, Term y);
Term remainder(Term x, Term y);

// The row and column of a position in a matrix, all from 0.
std::pair<Term, Term> row_and_column(Term position, Term rows, Term columns);

// The whole number x, clamped so that it is safe as an index into an array of `length`.
Term place_within(Term x, int length);

// An index or a single as a real, and a real as it is.
Term to_real(Term x);

// The real x, with only the digits of a float.
Term rounded_to_float(Term x);

Width width_of(const Terms& items);

// The index that equals x, if x is known to be one, and otherwise x itself.
Term to_index(Term x);

// An index for x, without its fraction, for use only where x is from 0 to `most`.
Term as_index(Term x, Term most);

}  // namespace rcudaenv::compiler
