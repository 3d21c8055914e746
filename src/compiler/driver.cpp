// Every kind of program takes the same way: its front end lowers it to a Unit, run_passes()
// rewrites that, make_schedule() puts it in order, and an emitter writes it as C++.
#include "compiler/driver.h"

#include <climits>
#include <cstdlib>
#include <exception>
#include <utility>

#include "compiler/ir/compile_error.h"
#include "compiler/ir/print.h"
#include "compiler/ir/verify.h"
#include "compiler/passes/passes.h"
#include "support/host.h"

namespace rcudaenv::compiler {
namespace {

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// It verifies first, since only a valid unit can be printed.
void inspect(const Unit& unit, const char* pass) {
  if (setting("RCUDAENV_VERIFY_IR") == "1") verify(unit, pass);
  const std::string shown = setting("RCUDAENV_PRINT_IR");
  if (shown == "1" || shown == pass)
    host::print("# after " + std::string(pass) + "\n" + to_text(unit));
}

// passes.h says what each pass does. Constant folding, simplification and the sharing of equal
// expressions need no pass, since they happen as each node is made. Thread programs need no more.
void run_passes(Unit& unit, const PassOptions& options = {}) {
  const auto run = [&](const char* name, Pass* pass) {
    pass(unit, options);
    inspect(unit, name);
  };
  inspect(unit, "lower");

  if (unit.kind == Unit::Kind::likelihood) {
    if (options.is_directional) run("differentiate_along", differentiate_along);
    run("apply_weights", apply_weights);
    run("hoist", hoist);
    if (options.order > 0) run("differentiate_hoisted", differentiate_hoisted);
    run("differentiate", differentiate);
    if (options.order == 2 && !keeps_all_in_outputs(unit, options)) {
      run("find_tiles", find_tiles);
      if (!options.is_for_gpu) run("find_looped_products", find_looped_products);
    }
    run("assign_sinks", assign_sinks);
  }
  if (unit.kind == Unit::Kind::map) run("write_outputs", write_outputs);
}

// Short vectors are unrolled, unless that makes a large kernel and loops make a much smaller one.
// `build(short_vector)` returns a pointer to a program, and `size(program)` counts its steps.
template <class Build, class Size>
auto best_unrolled(const Build& build, const Size& size) {
  constexpr std::size_t quickly_compiled_steps = 4000;
  decltype(build(0)) best;
  std::exception_ptr too_large;
  int longest_unrolled = INT_MAX;
  for (const int short_vector : {32, 8, 2}) {
    if (short_vector >= longest_unrolled) continue;  // it would fail in the same way
    try {
      auto program = build(short_vector);
      if (best && size(*program) > size(*best)) break;
      if (!best || 2 * size(*program) < size(*best)) best = std::move(program);
      if (size(*best) <= quickly_compiled_steps) break;
    } catch (const TooLarge& error) {
      if (!too_large) too_large = std::current_exception();
      if (best) break;
      longest_unrolled = error.longest_unrolled;
    } catch (const CompileError&) {
      if (!best && !too_large) throw;
    }
  }
  if (!best) std::rethrow_exception(too_large);
  return best;
}

void start(Unit& unit, Unit::Kind kind) {
  unit.kind = kind;
  unit.ir.poll = host::check_interrupt;
}

// Gives a row program's unit what it reads, and what the front end made of its function.
void set_row(Unit& unit, const Signature& signature, const Lowered& lowered) {
  unit.columns = signature.columns;
  unit.parameters = signature.parameters;
  for (const RowArgument& x : signature.arguments) {
    if (x.is_parameter) unit.names.push_back({x.name, x.place, x.length});
  }
  for (const Result& result : lowered.results) unit.results.push_back(result.value);
  unit.failed = lowered.failure.failed;
  unit.failure_site = lowered.failure.site;
  unit.failure_detail = lowered.failure.detail;
}

// A Hessian's code is several times as large as its gradient's. An exact kernel's is up to twice
// the quick one's, and may first be needed in the middle of a fit.
double size_allowance(const Purpose& purpose) {
  const bool is_retry = purpose.precision != Precision::quick && purpose.order > 0;
  return (purpose.order == 2 || purpose.is_directional ? 8 : 1) * (is_retry ? 2.5 : 1);
}

PassOptions options_for(const Purpose& purpose, int short_vector) {
  PassOptions options;
  options.order = purpose.order;
  options.is_exact = purpose.precision != Precision::quick;
  options.is_by_row = purpose.is_by_row;
  options.is_directional = purpose.is_directional;
  options.is_for_gpu = purpose.is_for_gpu;
  options.has_separate_tasks = purpose.tasking == Tasking::separate;
  options.short_vector = short_vector;
  return options;
}

std::unique_ptr<CompiledLikelihood> build_likelihood(const Signature& signature,
                                                     const Purpose& purpose, int short_vector) {
  auto program = std::make_unique<CompiledLikelihood>();
  program->purpose = purpose;
  Unit& unit = program->unit;
  start(unit, Unit::Kind::likelihood);
  unit.ir.size_allowance = size_allowance(purpose);
  unit.ir.repeats_for_rows = !purpose.hoists;
  unit.ir.has_groups = signature.largest_group > 0;
  unit.ir.largest_group = signature.largest_group;

  program->lowered = lower_likelihood(unit.ir, *signature.function, signature.arguments,
                                      {purpose.precision, short_vector, purpose.order > 0});
  set_row(unit, signature, program->lowered);
  unit.weight = unit.ir.make(Op::column, {unit.ir.index(0)}, weight_column);
  if (purpose.is_directional) unit.parameters *= 2;

  run_passes(unit, options_for(purpose, short_vector));
  const RowFunction& row = program->row = emit_row(unit, make_schedule(unit));
  program->code = reduction_source(row, count_of(unit.columns), purpose.tasking);
  program->host_work.emplace(unit, Invariants(unit.ir, row.invariants, row.tables));
  return program;
}

std::unique_ptr<CompiledMap> build_map(const Signature& signature, MapOptions options) {
  auto program = std::make_unique<CompiledMap>();
  Unit& unit = program->unit;
  start(unit, Unit::Kind::map);
  Lowered& lowered = program->lowered;
  lowered = lower_map(unit.ir, *signature.function, signature.arguments, options);
  lowered.sites.push_back({nullptr, EndlessLoop::message, false});
  set_row(unit, signature, lowered);

  run_passes(unit);
  const RowFunction& row = program->row = emit_row(unit, make_schedule(unit));
  program->source = map_source(row, unit.columns, count_of(lowered.results));
  program->invariants.emplace(unit.ir, row.invariants, row.tables);
  return program;
}

std::unique_ptr<CompiledKernel> build_kernel(const Closure& function,
                                             const std::vector<KernelArgument>& arguments,
                                             bool has_checks, int short_vector) {
  Unit unit;
  start(unit, Unit::Kind::kernel);
  LoweredKernel lowered = lower_kernel(unit.ir, function, arguments, short_vector, has_checks);
  unit.body = std::move(lowered.body);

  run_passes(unit);
  std::vector<bool> is_written(arguments.size());
  for (const KernelArray& array : unit.body.arrays) {
    if (array.is_argument()) item(is_written, array.argument) = array.is_written;
  }
  return std::make_unique<CompiledKernel>(
      CompiledKernel{arguments, is_written, find_hazards(unit.body),
                     emit_kernel(unit, make_schedule(unit)), lowered.sites, lowered.warnings});
}

std::unique_ptr<CompiledPhase> build_phase(const Closure& function, const PhaseRequest& request,
                                           int short_vector) {
  Unit unit;
  start(unit, Unit::Kind::phase);
  LoweredPhase lowered = lower_phase(unit.ir, function, request, short_vector);
  unit.body = std::exchange(lowered.kernel.body, {});

  run_passes(unit);
  return std::make_unique<CompiledPhase>(
      CompiledPhase{emit_kernel(unit, make_schedule(unit)), std::move(lowered)});
}

}  // namespace

std::unique_ptr<CompiledLikelihood> compile_likelihood(const Signature& signature,
                                                       const Purpose& purpose) {
  const auto size = [&](const CompiledLikelihood& program) {
    // The host's compiler is slow over each of the skeleton's outputs.
    const std::size_t steps =
        program.row.steps + (purpose.is_for_gpu ? 0 : 3 * program.unit.layout.outputs.size());
    // Within a loop over a group's rows, a loop over parameters has to scatter their derivatives.
    return signature.largest_group > 0 && program.row.has_scatter ? 16 * steps : steps;
  };
  return best_unrolled(
      [&](int short_vector) { return build_likelihood(signature, purpose, short_vector); }, size);
}

std::unique_ptr<CompiledMap> compile_map(const Signature& signature, Precision precision,
                                         bool is_float32) {
  return best_unrolled(
      [&](int short_vector) {
        return build_map(signature, {precision, short_vector, is_float32});
      },
      [](const CompiledMap& map) { return map.row.steps; });
}

CompiledKernel compile_kernel(const Closure& function, std::vector<KernelArgument> arguments,
                              bool has_checks) {
  while (true) {
    try {
      return *best_unrolled(
          [&](int short_vector) {
            return build_kernel(function, arguments, has_checks, short_vector);
          },
          [](const CompiledKernel& kernel) { return kernel.source.steps; });
    } catch (const WritesToValue& written) {
      item(arguments, written.argument).passing = KernelArgument::Passing::array;
      item(arguments, written.argument).is_written_number = true;
    }
  }
}

CompiledPhase compile_phase(const Closure& function, const PhaseRequest& request) {
  return *best_unrolled(
      [&](int short_vector) { return build_phase(function, request, short_vector); },
      [](const CompiledPhase& phase) { return phase.source.steps; });
}

}  // namespace rcudaenv::compiler
