#include "likelihood/program.h"

#include <rcudaenv/core/bits.h>

#include <algorithm>
#include <utility>

#include "compiler/ir/terms.h"
#include "compiler/passes/hoist.h"
#include "compiler/passes/unrolling.h"
#include "likelihood/derivative_sums.h"
#include "support/host.h"

namespace rcudaenv {

using namespace compiler;

namespace {

// How many sums a thread keeps to itself.
constexpr int gpu_outputs = 80;
constexpr int cpu_outputs = 2048;

// Accumulators take one task at a time, which for many small ones is far slower than spilling
// registers.
constexpr int separate_outputs = 400;

bool is_same_in_all_lanes(const Share& sum) {
  const auto is_fixed = [](const Scope* loop) { return loop->has_fixed_steps(); };
  return to_index(sum.slot)->type == Type::index &&
         std::all_of(sum.loops.begin(), sum.loops.end(), is_fixed);
}

// A Hessian's code is several times its gradient's. An exact sum's is up to twice the quick one's,
// and may first be needed in the middle of a fit.
double size_allowance(const Purpose& purpose) {
  const bool is_retry = purpose.precision != Precision::quick && purpose.order > 0;
  return (purpose.order == 2 || purpose.is_directional ? 8 : 1) * (is_retry ? 2.5 : 1);
}

std::vector<OuterProduct> take_products(std::vector<Share>& sums, const Purpose& purpose) {
  if (purpose.order < 2) return {};
  std::vector<OuterProduct> products = take_tiles(sums, purpose.is_for_gpu);
  if (purpose.is_for_gpu) return products;
  for (OuterProduct& product : take_looped_products(sums)) products.push_back(std::move(product));
  return products;
}

}  // namespace

std::unique_ptr<Program> Program::build(const Signature& signature, const Purpose& purpose) {
  // The host's compiler is slow over each of the skeleton's outputs.
  const auto size = [&](const Program& program) {
    const std::size_t steps =
        program.kernel().steps + (purpose.is_for_gpu ? 0 : 3 * program.outputs.size());
    // In a loop over a group's rows, a loop over parameters has to scatter their slopes.
    return signature.largest_group > 0 && program.kernel().has_scatter ? 16 * steps : steps;
  };
  return best_unrolled(
      [&](int short_vector) { return std::make_unique<Program>(signature, purpose, short_vector); },
      size);
}

Program::Program(const Signature& signature, const Purpose& purpose, int short_vector)
    : purpose_(purpose) {
  const int parameters = signature.parameters * (purpose.is_directional ? 2 : 1);
  const bool is_exact = purpose.precision != Precision::quick;
  ir_.poll = host::check_interrupt;
  ir_.size_allowance = size_allowance(purpose);
  ir_.repeats_for_rows = !purpose.is_staged;
  ir_.has_groups = signature.largest_group > 0;
  ir_.largest_group = signature.largest_group;
  LowerOptions options{purpose.precision, short_vector};
  options.has_slopes = purpose.order > 0;
  lowered_ = lower(ir_, *signature.function, signature.arguments, options);

  // In the quick kernel, zero times NaN is left for the exact one to put right.
  const Term weight = ir_.make(Op::column, {ir_.index(0)}, weight_column);
  const Term counts = ~equal(weight, 0);
  Term value = lowered_.value();
  if (purpose.is_directional)
    value = Differentiator(is_exact).along_direction(value, signature.parameters);
  if (!purpose.is_by_row) value = weight * value;
  if (!purpose.is_by_row && is_exact) value = select(counts, value, 0);
  const Failure& failure = lowered_.failure;
  const Term failed = purpose.is_by_row ? failure.failed : failure.failed & counts;

  // The value to differentiate, and then the first slots.
  Terms roots = {value, select(~failed, value, na_real())};
  if (purpose.is_by_row) {
    roots.insert(roots.end(), {select(counts, failure.site, 0), failure.detail});
  } else if (is_exact) {
    roots.push_back(logical(failed));
  }

  const Staged staged = stage(roots, {parameters, std::min(16, short_vector), purpose.order > 0});
  const int inputs = parameters + count_of(staged.values);
  if (purpose.order == 2) check_hessian_inputs(inputs);
  StagedWork staged_work(ir_, staged.values, parameters, purpose.order);
  slots_ = derivatives_slot + derivative_slots(inputs, purpose.order);

  std::vector<Share> sums;
  for (int slot = value_slot; slot + 1 < count_of(roots); ++slot) {
    sums.push_back({{}, ir_.number(slot), slot, slot, item(staged.roots, slot + 1)});
  }
  for (const Share& sum : derivative_sums(staged.roots[0], inputs, purpose.order, is_exact)) {
    sums.push_back({sum.loops, sum.slot + derivatives_slot, sum.first_slot + derivatives_slot,
                    sum.last_slot + derivatives_slot, sum.value});
  }
  const auto name = [&](int input) { return signature.input_name(input); };
  kernel_ = emit_row(ir_, route(sums), {signature.columns, name});
  code_ = reduction_source(kernel_, count_of(signature.columns), purpose.tasking);
  host_work_.emplace(std::move(staged_work), Given(ir_, kernel_), parameters);
}

std::vector<Effect> Program::route(std::vector<Share> sums) {
  const Purpose& purpose = purpose_;
  const auto is_fixed = [](const Share& sum) { return sum.has_fixed_slot(); };
  const bool keeps_all = purpose.tasking == Tasking::separate &&
                         count_of(sums) <= separate_outputs &&
                         std::all_of(sums.begin(), sums.end(), is_fixed);
  const auto products = keeps_all ? std::vector<OuterProduct>() : take_products(sums, purpose);
  const int room = !purpose.is_for_gpu ? cpu_outputs : (products.empty() ? gpu_outputs : 0);
  const bool all_fit = keeps_all || std::count_if(sums.begin(), sums.end(), is_fixed) <= room;
  const auto sink_of = [&](const Share& sum) {
    if (purpose.is_by_row) return Sink::store;
    if (is_fixed(sum) && (all_fit || sum.first_slot < derivatives_slot)) return Sink::output;
    return is_same_in_all_lanes(sum) ? Sink::accumulator : Sink::scatter;
  };

  std::map<Sink, std::vector<SlotMap::Range>> ranges;
  for (const Share& sum : sums) ranges[sink_of(sum)].emplace_back(sum.first_slot, sum.last_slot);
  accumulated = SlotMap(ranges[Sink::accumulator]);
  scattered = SlotMap(ranges[Sink::scatter]);
  stored = SlotMap(ranges[Sink::store]);

  std::vector<Effect> effects;
  if (purpose.is_by_row) effects.push_back({Sink::output, {}, ir_.index(0), ir_.number(0)});
  for (const Share& sum : sums) {
    const Sink sink = sink_of(sum);
    const SlotMap& map =
        sink == Sink::accumulator ? accumulated : (sink == Sink::scatter ? scattered : stored);
    const Term slot = sink == Sink::output
                          ? ir_.index(count_of(outputs))
                          : to_index(accumulate(sum.slot, ir_.number(map.shift(sum.first_slot))));
    if (sink == Sink::output) outputs.push_back(sum.first_slot);
    effects.push_back({sink, sum.loops, slot, sum.value});
  }

  accumulator_slots = accumulated.size();
  const int width = panel_width(purpose.is_for_gpu);
  for (const OuterProduct& product : products) add_product(product, width, effects);
  return effects;
}

void Program::add_product(const OuterProduct& product, int width, std::vector<Effect>& effects) {
  int first = 0;
  for (const Factors* side : {&product.across, &product.down}) {
    for (const Term x : side->terms) {
      const Term place = to_index(accumulate(side->step(ir_), ir_.number(first)));
      effects.push_back({Sink::factor, side->loops, place, x});
      first += side->steps();
    }
  }
  const int across = product.across.size();
  const int down = product.down.size();
  effects.push_back({Sink::outer, {}, ir_.index(accumulator_slots), ir_.number(0), across, down});
  for (const auto& [slot, i, j] : product.wanted)
    from_products.emplace_back(slot,
                               accumulator_slots + (j / width * down + i) * width + j % width);
  accumulator_slots += (across + width - 1) / width * width * down;
}

HostWork::HostWork(StagedWork staged, Given given, int parameters)
    : staged_(std::move(staged)),
      given_(std::move(given)),
      parameters_(parameters),
      inputs_(static_cast<std::size_t>(staged_.inputs())) {}

void HostWork::pack(const double* parameters, double* task) {
  std::copy_n(parameters, parameters_, inputs_.begin());
  staged_.complete(inputs_.data());
  given_.pack(inputs_.data(), task);
}

HostWork HostWork::for_another_thread() const {
  HostWork copy = *this;
  copy.staged_.stop_polling();
  copy.given_.stop_polling();
  return copy;
}

void check_hessian_inputs(i64 inputs) {
  if (inputs <= max_hessian_inputs) return;
  throw TooLarge("A Hessian takes at most 5,000 parameters and values computed from them.");
}

}  // namespace rcudaenv
