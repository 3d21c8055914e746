// Local arrays: values of a fixed length, which a row can read at computed positions.
//
// They are as pure as any other term. Changing an element gives a new array, and ir/buffers.h later
// finds that most such changes can be made in place. A loop builds an array as its total, since the
// sum of one-hot arrays is both a loop that fills a vector and the adjoint of one that reads it.
#pragma once

#include "compiler/ir/ir.h"

namespace rcudaenv::compiler {

inline bool is_array(Term x) { return x->type == Type::array; }

inline bool is_sum_of_arrays(Term x) {
  return is_array(x) && (x.is(Op::one_hot) || x.is(Op::entry) || x.is(Op::add) || x.is(Op::total));
}

// Zero, or an array of zeros.
Term zero_like(Term x);

// A `position` is a whole number from 0, and is clamped to the array.
Term element(Term array, Term position);
Term replaced(Term array, Term position, Term value);
Term one_hot(Term position, Term value, int length);

// A one-hot array whose other elements nothing will read. The total of such arrays needs no zeros
// to start from, but no two may have the same position.
Term entry(Term position, Term value, int length);

// The total over i from 0 to count - 1 of the array `addend(i)`, in a loop within the scope
// `floor`.
Term total_over(Ir& ir, int count, int floor, const std::function<Term(Term)>& addend);

// The array of `f(i)`, likewise.
Term tabulate(Ir& ir, int length, int floor, const std::function<Term(Term)>& f);

// The array of the items, of which there is at least one, and the reverse.
Term pack(const Terms& items);
Terms unpack(Term array);

// A simpler term for a node that gives or reads an array, or none.
Term simplify_with_arrays(const Node& node);

}  // namespace rcudaenv::compiler
