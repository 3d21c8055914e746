// The built-ins that only a thread can call: its place in the grid, shared memory, barriers,
// atomics, printing and random numbers.
#include <array>

#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/core/arrays.h"

namespace rcudaenv::compiler {
namespace {

constexpr double max_static_elements = 1e6;  // so that the limit in bytes is what users meet
constexpr double max_dynamic_elements = 1 << 20;
constexpr int max_printed = 64;

// In the order of the members of Place.
enum class Coordinate { thread, block, threads, blocks };

int axis_of(const Call& call, std::size_t formal) {
  const double axis = call[formal] ? call.lowering.constant(call[formal], "`axis`") : 1;
  if (axis != 1 && axis != 2 && axis != 3) call.lowering.refuse("`axis` must be 1, 2 or 3.");
  return static_cast<int>(axis) - 1;
}

// The indices count from 0.
Term coordinate(Ir& ir, Coordinate which, int axis) {
  const bool is_size = which >= Coordinate::threads;
  const bool is_of_threads = which == Coordinate::thread || which == Coordinate::threads;
  const double most = is_of_threads ? 1024 : (axis == 0 ? 0x1p31 - 1 : 65535);
  Node node{Op::place, Type::index, {}, static_cast<int>(which), axis};
  node.rate = Rate::row;
  node.low = is_size ? 1 : 0;
  node.high = is_size ? most : most - 1;
  return to_real(ir.intern(node));
}

Term in_grid(Ir& ir, int axis) {
  return coordinate(ir, Coordinate::block, axis) * coordinate(ir, Coordinate::threads, axis) +
         coordinate(ir, Coordinate::thread, axis);
}

Term grid_size(Ir& ir, int axis) {
  return coordinate(ir, Coordinate::blocks, axis) * coordinate(ir, Coordinate::threads, axis);
}

template <Coordinate Which>
Value position(const Call& call) {
  const Term x = coordinate(call.ir, Which, axis_of(call, 0));
  return make_scalar(Which >= Coordinate::threads ? x : x + 1, Kind::integer);
}

Value grid_stride(const Call& call) {
  const int axis = axis_of(call, 1);
  const Term n = apply(Op::floor, call.lowering.scalar(call.numbers(0), "`n`"));
  const Term most = call.ir.number(max_array_length);
  call.lowering.fail(~(at_most(0, n) & at_most(n, most)), "`n` must be from 0 to 2^40, not {}.", n);
  const Stride stride{in_grid(call.ir, axis), grid_size(call.ir, axis), to_real(as_index(n, most))};
  const Term steps = apply(Op::floor, (stride.end - stride.first + stride.step - 1) / stride.step);
  Value x = make_view(to_real(as_index(steps, most)), Kind::real,
                      [=](Term i) { return stride.first + i * stride.step + 1; });
  x->elements->stride = stride;
  x->elements->is_distinct = true;
  return x;
}

Value shared_array(const Call& call) {
  constexpr std::array types = {"double", "float", "integer", "logical"};
  Lowering& lowering = call.lowering;
  const std::string name = call[1] ? constant_text(call[1]).value_or("") : types[0];
  const int rank = index_of(types, name);
  if (rank == count_of(types))
    lowering.refuse(R"(`type` must be "double", "float", "integer" or "logical".)");
  const auto type = static_cast<ElementType>(rank);

  Terms extents;
  Term length = call.ir.number(1);
  for (const Term extent : call[0] ? lowering.items(call.numbers(0)) : Terms()) {
    if (extent->rate != Rate::constant) {
      lowering.refuse(
          "`dim` must be known when the kernel is compiled. To choose a length at the launch, "
          "leave it out, and give `shared =` in the brackets.");
    }
    const double n = lowering.constant(make_scalar(extent), "`dim`");
    if (!(n >= 1 && n * length->number <= max_static_elements) || n != static_cast<int>(n))
      lowering.refuse("`dim` must be whole numbers from 1 up, within 48 kB of shared memory.");
    length = length * extents.emplace_back(call.ir.number(n));
  }
  if (extents.empty()) {
    Node bytes{Op::shared_bytes, Type::index};
    bytes.rate = Rate::row;
    bytes.high = max_dynamic_elements;
    length = quotient(to_real(call.ir.intern(bytes)), number(length, rank == 0 ? 8 : 4));
  }
  auto& arrays = lowering.effects.body.arrays;
  KernelArray& array = arrays.emplace_back(KernelArray{count_of(arrays), "", type, length});
  return refer_to(lowering, array, kind_of(type), extents.size() > 1 ? extents : Terms());
}

Value sync_threads(const Call& call) {
  Lowering& lowering = call.lowering;
  Effects& effects = lowering.effects;
  refuse_if_deferred(lowering);
  effects.add(Op::barrier, Type::mask, {lowering.mask()},
              lowering.site_for("Only some of the block's threads reached the barrier. All must, "
                                "also those that have no work."));
  for (const KernelArray& array : effects.body.arrays) {
    if (array.is_argument() ? array.is_written : !array.is_local())
      effects.note_write(array, {}, false);
  }
  return lowering.null();
}

template <Op Operation>
Value atomic(const Call& call) {
  Lowering& lowering = call.lowering;
  const Value& x = call[0];
  KernelArray* array = x->array();
  if (array == nullptr || array->is_local())
    lowering.refuse("`x` must be an argument of the kernel, or a shared array.");
  if (array->is_by_value) throw WritesToValue{array->argument};
  if (array->type == ElementType::logical && Operation == Op::atomic_add)
    lowering.refuse("`" + array->name + "` holds logicals, which can't be added to.");

  Arguments subscripts;
  const Value i = call.numbers(1);
  for (const Term index :
       i->has_fixed_length() ? lowering.items(i) : Terms{lowering.scalar(i, "`i`")})
    subscripts.push_back({"", make_scalar(index, i->kind)});
  const Term place = place_of(lowering, x, subscripts);
  if (!place.exists())
    lowering.refuse("`i` must be one positive index, or one for each dimension.");
  const Term value = lowering.scalar(call.numbers(2), "`value`");
  const Term before = write(lowering, Operation, *array, place, value);
  if (Operation == Op::atomic_add && array->type == ElementType::int32 &&
      lowering.policy.has_checks) {
    lowering.fail(~less(apply(Op::magnitude, before + value), 0x1p31),
                  "The sum in `" + array->name + "` would be {}, which an integer can't hold.",
                  before + value);
  }
  return make_scalar(before, x->kind);
}

std::string as_format(const std::string& text) {
  std::string format;
  for (const char c : text) format += c == '%' ? "%%" : std::string(1, c);
  return format;
}

// As print() if `is_print`, and otherwise as cat().
Value show(const Call& call, bool is_print) {
  Lowering& lowering = call.lowering;
  refuse_if_deferred(lowering);
  const auto separator =
      !is_print && call[0] ? constant_text(call[0]) : std::optional<std::string>(" ");
  if (!separator) lowering.refuse("`sep` must be one text.");
  Strings pieces = is_print ? Strings{"[1]"} : Strings{};
  Terms args = {lowering.mask()};
  for (const Argument& argument : call.dots) {
    if (!argument.name.empty())
      lowering.refuse("The function has no argument `" + argument.name + "` in a kernel.");
    if (const auto text = constant_text(argument.value)) {
      pieces.push_back(as_format(is_print ? '"' + *text + '"' : *text));
      continue;
    }
    const Value x = lowering.numeric(argument.value);
    if (!x->has_fixed_length() || x->size() + count_of(args) - 1 > max_printed)
      lowering.refuse("A kernel prints up to 64 numbers at a time, such as `x[i]`.");
    for (const Term element : lowering.items(x)) {
      pieces.emplace_back(x->kind == Kind::logical ? "%B" : "%R");
      args.push_back(element);
    }
  }
  std::string format;
  for (std::size_t i = 0; i < pieces.size(); ++i)
    format += (i > 0 ? as_format(*separator) : "") + pieces[i];
  Strings& formats = lowering.effects.body.formats;
  formats.push_back(is_print ? format + "\n" : format);
  lowering.effects.add(Op::print, Type::mask, args, count_of(formats) - 1);
  return is_print && !call.dots.empty() ? call.dots[0].value : lowering.null();
}

// `n` indices that no other draw in this call of the phase has: see Draws in agents/launch.h.
Value reserve_draws(const Call& call) {
  Lowering& lowering = call.lowering;
  refuse_if_deferred(lowering);
  const Term count = call.length(0, "The number of draws");
  const Term first = lowering.effects.add(Op::reserve, Type::real, {lowering.mask(), count}, 0);
  return make_view(count, Kind::real, [=](Term i) { return i.equals(0) ? first : first + i; });
}

Value draw_uniform(const Call& call) {
  return call.lowering.map({call[0], call[1]}, Kind::real,
                           [](const Terms& x) { return apply(Op::uniform, x[0], x[1]); });
}

}  // namespace

Builtins grid_builtins() {
  using C = const Call&;
  return {
      {"thread_idx", "axis?", position<Coordinate::thread>},
      {"block_idx", "axis?", position<Coordinate::block>},
      {"block_dim", "axis?", position<Coordinate::threads>},
      {"grid_dim", "axis?", position<Coordinate::blocks>},
      {"global_idx", "axis?",
       [](C call) { return make_scalar(in_grid(call.ir, axis_of(call, 0)) + 1); }},
      {"grid_size", "axis?",
       [](C call) { return make_scalar(grid_size(call.ir, axis_of(call, 0))); }},
      {"grid_stride", "n, axis?", grid_stride},
      {"shared_array", "dim?, type?", shared_array},
      {"sync_threads", "", sync_threads},
      by_reference({"atomic_add", "x, i, value", atomic<Op::atomic_add>}),
      by_reference({"atomic_min", "x, i, value", atomic<Op::atomic_min>}),
      by_reference({"atomic_max", "x, i, value", atomic<Op::atomic_max>}),
  };
}

Builtins print_builtins() {
  return {
      {"print", "...", [](const Call& call) { return show(call, true); }},
      {"cat", "..., sep?", [](const Call& call) { return show(call, false); }},
  };
}

Builtins draw_builtins() {
  return {{"reserve_draws", "n", reserve_draws}, {"draw_uniform", "index, attempt", draw_uniform}};
}

}  // namespace rcudaenv::compiler
