#include "arrays/draws.h"

#include "runtime/device/built_in.h"
#include "runtime/memory/array.h"

namespace rcudaenv {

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
