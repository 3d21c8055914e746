#include "agents/block_plan.h"

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>

#include "runtime/memory/array.h"

namespace rcudaenv::agents {
namespace {

using Use = compiler::PhaseParameter::Use;

constexpr int warp = 32;
constexpr int max_threads = 512;
constexpr i64 max_shared_bytes = 48 << 10;
constexpr i64 max_tile_bytes = 36 << 10;

// More would leave a multiprocessor too few threads.
constexpr i64 shared_bytes_per_thread = 256;

int whole_warps(i64 threads) { return static_cast<int>(divide_up(threads, warp) * warp); }

i64 bytes_in(const Field& field) { return static_cast<i64>(bytes_of(field.type, field.size())); }

// The fields that a stage names itself, beside those that its phase takes.
template <class S>
FieldIds named_fields([[maybe_unused]] const S& stage) {
  FieldIds ids;
  if constexpr (std::is_base_of_v<stage::Copy, S>) ids = {stage.from, stage.to};
  if constexpr (std::is_same_v<S, stage::Clear>) ids = {stage.field};
  if constexpr (std::is_same_v<S, stage::WriteRows>) ids = {stage.to};
  if constexpr (std::is_same_v<S, stage::ObserveTag>) (ids = stage.state).push_back(stage.to);
  if constexpr (std::is_same_v<S, stage::Log>) (ids = stage.fields).push_back(stage.slots);
  return ids;
}

}  // namespace

BlockPlan::BlockPlan(const Model& model) {
  for (const Field& field : model.fields) fields.push_back({field});
  const auto use = [&](const FieldIds& ids) {
    for (const FieldId id : ids) item(fields, id).is_used = true;
  };
  use(model.clock);
  use({model.rewards, model.returns});
  for (const Stage& each : model.stages) {
    if (const auto* tag = std::get_if<stage::ObserveTag>(&each)) add_tag_scratch(*tag);
  }
  const auto place = [&](const auto& each) {
    use(named_fields(each));
    targets.emplace_back();
    if constexpr (std::is_convertible_v<decltype(each), stage::Call>)
      targets.back() = targets_for(*each.phase);
  };
  for (const Stage& each : model.stages) std::visit(place, each);

  choose_block(model.max_items);
  for (const Stage& each : model.stages) {
    if (const auto* rows = std::get_if<stage::WriteRows>(&each)) choose_tile(rows->to);
  }
  share_memory();
}

FieldId BlockPlan::add_scratch(ElementType type, std::vector<int> dim) {
  fields.push_back({{type, std::move(dim), Field::Kind::scratch}, true});
  return count_of(fields) - 1;
}

// Three scales, and then the members of env::Neighbours. Stages after the first use the same.
void BlockPlan::add_tag_scratch(const stage::ObserveTag& stage) {
  if (!tag_scratch.empty()) return;
  tag_scratch = {add_scratch(ElementType::float32, {3})};
  if (stage.neighbours == 0) return;
  const int agents = item(fields, stage.to).dim[0];
  const int strips = std::min(static_cast<int>(std::ceil(8 * std::sqrt(agents))), 4096);
  tag_scratch.insert(
      tag_scratch.end(),
      {add_scratch(ElementType::int32, {strips + 1}), add_scratch(ElementType::int32, {agents}),
       add_scratch(ElementType::float32, {agents, 4}),
       add_scratch(ElementType::int32, {std::min(stage.neighbours, agents - 1), agents})});
}

// A phase writes to scratch where other items could see the new value too early, and leaves the
// position and amount of each addition there.
FieldIds BlockPlan::targets_for(const Phase& phase) {
  FieldIds ids;
  for (const compiler::PhaseParameter& parameter : phase.lowered.parameters) {
    FieldId& target = ids.emplace_back(parameter.field);
    if (target < 0) continue;
    item(fields, target).is_used = true;
    const PlacedField field = item(fields, target);
    const bool is_integer = field.type == ElementType::int32;
    if (!parameter.is_in_place) target = add_scratch(field.type, field.dim);
    if (parameter.use == Use::position) target = add_scratch(ElementType::int32, {phase.items()});
    if (parameter.use == Use::amount)
      target = add_scratch(is_integer ? field.type : ElementType::float64, {phase.items()});
  }
  return ids;
}

// Small environments share a block. Their number is the one that leaves the fewest threads idle,
// with a slight preference for blocks of about 128 threads.
void BlockPlan::choose_block(int max_items) {
  i64 largest = 1;
  for (const Field& field : fields) largest = std::max(largest, field.size());
  const i64 most = std::clamp<i64>((i64{1} << 30) / largest, 1, std::max(1, 256 / max_items));
  const auto cost = [&](int count) {
    const double size = whole_warps(i64{count} * max_items);
    return 1 - count * max_items / size + 0.05 * std::abs(std::log2(size / 128));
  };
  for (int count = 2; count <= most; ++count) {
    if (cost(count) < cost(envs)) envs = count;
  }
  const i64 items = i64{envs} * max_items;
  threads = whole_warps(divide_up(items, divide_up(items, max_threads)));
}

// There is one tile, which the observations get. Masks and flags are logical.
void BlockPlan::choose_tile(FieldId rows) {
  const Field& field = item(fields, rows);
  const i64 elements = i64{threads} * (field.dim[1] | 1);
  const bool fits = static_cast<i64>(bytes_of(field.type, elements)) <= max_tile_bytes;
  if (field.type == ElementType::logical || field.dim[1] == 1 || !fits) return;
  tiled = rows;
  tile = elements;
}

// The smallest fields go first, since every stage reads some of those.
void BlockPlan::share_memory() {
  const auto tile_bytes = static_cast<i64>(tile > 0 ? bytes_of(item(fields, tiled).type, tile) : 0);
  i64 room = std::min(max_shared_bytes - tile_bytes, shared_bytes_per_thread * threads);

  std::vector<PlacedField*> candidates;
  for (PlacedField& field : fields) {
    const bool can_share = field.kind == Field::Kind::state || field.kind == Field::Kind::scratch;
    if (field.is_used && can_share) candidates.push_back(&field);
  }
  std::sort(candidates.begin(), candidates.end(), [](const Field* x, const Field* y) {
    return std::pair(bytes_in(*x), x) < std::pair(bytes_in(*y), y);
  });
  for (PlacedField* field : candidates) {
    room -= divide_up(bytes_in(*field) * envs, 16) * 16;
    field->is_shared = room >= 0;
  }
}

}  // namespace rcudaenv::agents
