#include "arrays/moves.h"

#include "runtime/device/built_in.h"
#include "runtime/memory/array.h"

namespace rcudaenv {

void fill_zero(Array& to) { to.device().fill_zero(to.write(), bytes_of(to.type(), to.length())); }

void copy(const Array& from, Array& to) {
  if (from.type() != to.type())
    return gather(from, {1, {{{}, 1, 1, to.length(), to.length()}}}, to);
  if (&from == &to) return;
  to.device().copy(to.write(), from.read(), bytes_of(to.type(), to.length()));
}

void gather(const Array& from, const Selection& selection, Array& to) {
  for_each_index(to.device(), to.length(), Gather{from.column(), selection, to.destination()});
}

void scatter(Operand from, const Selection& selection, Array& to) {
  i64 count = 1;
  for (int k = 0; k < selection.rank; ++k) count *= selection.axes[k].count;
  for_each_index(to.device(), count, Scatter{from, selection, to.destination()});
}

void transpose(const Array& from, i64 rows, i64 columns, Array& to) {
  if (rows == 1 || columns == 1) return copy(from, to);
  constexpr int side = Transpose::side;
  launch(to.device(), Transpose{{}, from.column(), to.destination(), rows, columns},
         {divide_up(rows, side) * divide_up(columns, side), Transpose::max_threads},
         100.0 * side * side);
}

}  // namespace rcudaenv
