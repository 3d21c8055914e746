#include "arrays/fill.h"

#include "arrays/draws.h"
#include "arrays/in_graphs.h"
#include "runtime/device/built_in.h"

namespace rcudaenv {

void fill_zero(Array& to) {
  to.device().fill_zero(to.destination().data, bytes_of(to.type(), to.length()));
}

void copy(const Array& from, Array& to) {
  if (from.type() != to.type())
    return gather(from, {1, {{{}, 1, 1, to.length(), to.length()}}}, to);
  if (&from == &to) return;
  to.device().copy(to.destination().data, from.column().data, bytes_of(to.type(), to.length()));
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

void draw(Distribution distribution, u64 key, Array& to) {
  Device& device = to.device();
  Capture* capture = device.capture();
  const Buffer turn = device.allocate(capture != nullptr ? sizeof(u64) : 0);
  const auto address = [turn] { return reinterpret_cast<u64*>(turn.get()); };
  for_each_index(device, divide_up(to.length(), 2),
                 DrawPair{to.destination(), to.length(), key, distribution.is_normal,
                          distribution.location, distribution.scale, address()});
  if (capture == nullptr) return;
  for_each_index(device, 1, SetTurn{address(), 0, true});
  capture->node("draw").reseeds.emplace_back([&device, address](u64 seed) {
    for_each_index(device, 1, SetTurn{address(), seed, false});
  });
}

}  // namespace rcudaenv
