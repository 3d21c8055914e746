#include "arrays/draws.h"

#include "runtime/device/built_in.h"
#include "runtime/memory/array.h"

namespace rcudaenv {

void draw(Distribution distribution, u64 key, Array& to) {
  Device& device = to.device();
  Capture* capture = device.capture();
  const Buffer turn = device.allocate(capture != nullptr ? sizeof(u64) : 0);
  for_each_index(device, divide_up(to.length(), 2),
                 DrawPair{to.destination(), to.length(), key, distribution, turn.as<u64>()});
  if (capture == nullptr) return;

  for_each_index(device, 1, SetTurn{turn.as<u64>(), 0, true});
  capture->node("draw").reseeds.emplace_back([&device, turn](u64 seed) {
    for_each_index(device, 1, SetTurn{turn.as<u64>(), seed, false});
  });
}

}  // namespace rcudaenv
