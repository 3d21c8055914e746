#include "agents/plan.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "runtime/memory/array.h"

namespace rcudaenv::agents {
namespace {

using compiler::count_of;
using compiler::item;
using Use = compiler::PhaseParameter::Use;
using Storage = Field::Storage;

constexpr int warp = 32;
constexpr int max_threads = 512;
constexpr i64 max_shared_bytes = 48 << 10;
constexpr i64 max_tile_bytes = 36 << 10;

// More would leave a multiprocessor too few threads.
constexpr i64 shared_bytes_per_thread = 256;

int whole_warps(i64 threads) { return static_cast<int>(divide_up(threads, warp) * warp); }

}  // namespace

i64 Field::size() const {
  return std::accumulate(dim.begin(), dim.end(), i64{1}, std::multiplies<>());
}

i64 Field::bytes() const { return static_cast<i64>(bytes_of(type, size())); }

Plan::Plan(std::vector<Field> given_fields, std::vector<Stage> given_stages, int width)
    : fields(std::move(given_fields)), stages(std::move(given_stages)) {
  for (int i = 0; i < clock_fields; ++i) item(fields, i).is_used = true;
  for (Stage& stage : stages) {
    for (const int field : stage.fields) item(fields, field).is_used = true;
    if (stage.phase != nullptr) add_scratch(stage);
  }
  choose_block(width);
  share_memory();
}

void Plan::add_scratch(Stage& stage) {
  const auto add = [&](ElementType type, std::vector<int> dim) {
    fields.push_back({type, std::move(dim), Storage::scratch, true});
    return count_of(fields) - 1;
  };
  const int items = stage.phase->items();
  for (const compiler::PhaseParameter& parameter : stage.phase->lowered.parameters) {
    int& target = stage.targets.emplace_back(parameter.field);
    if (target < 0) continue;
    item(fields, target).is_used = true;
    const Field field = item(fields, target);
    const bool is_integer = field.type == ElementType::int32;
    if (!parameter.is_in_place) target = add(field.type, field.dim);
    if (parameter.use == Use::position) target = add(ElementType::int32, {items});
    if (parameter.use == Use::amount)
      target = add(is_integer ? field.type : ElementType::float64, {items});
  }
}

// Small environments share a block, in the number that leaves the fewest threads idle.
void Plan::choose_block(int width) {
  i64 largest = 1;
  for (const Field& field : fields) largest = std::max(largest, field.size());
  const i64 most = std::clamp<i64>((i64{1} << 30) / largest, 1, std::max(1, 256 / width));
  const auto fault = [&](int count) {
    const double size = whole_warps(i64{count} * width);
    return 1 - count * width / size + 0.05 * std::abs(std::log2(size / 128));
  };
  for (int count = 2; count <= most; ++count) {
    if (fault(count) < fault(envs)) envs = count;
  }
  const i64 items = i64{envs} * width;
  threads = whole_warps(divide_up(items, divide_up(items, max_threads)));
}

// The smallest fields go first, since every stage reads some of those.
void Plan::share_memory() {
  i64 room = std::min(max_shared_bytes, shared_bytes_per_thread * threads);
  for (const Stage& stage : stages) {
    if (stage.routine != "observe" || tile > 0) continue;
    const Field& obs = item(fields, stage.fields[0]);
    const i64 elements = i64{threads} * (obs.dim[1] | 1);
    const auto bytes = static_cast<i64>(bytes_of(obs.type, elements));
    if (obs.dim[1] == 1 || bytes > max_tile_bytes) continue;
    tile = elements;
    room = std::min(room, max_shared_bytes - bytes);
  }

  std::vector<Field*> candidates;
  for (Field& field : fields) {
    if (field.is_used && field.storage <= Storage::scratch) candidates.push_back(&field);
  }
  std::sort(candidates.begin(), candidates.end(), [](const Field* x, const Field* y) {
    return std::pair(x->bytes(), x) < std::pair(y->bytes(), y);
  });
  for (Field* field : candidates) {
    room -= divide_up(field->bytes() * envs, 16) * 16;
    field->is_shared = room >= 0;
  }
}

}  // namespace rcudaenv::agents
