// Every kind of program takes the same way: its front end lowers it to a Unit, run_passes()
// rewrites that, make_schedule() puts it in order, and an emitter writes it as C++.
#include "compiler/driver.h"

#include <cstdlib>

#include "compiler/ir/print.h"
#include "compiler/ir/verify.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/stager.h"
#include "compiler/unrolling.h"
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
void run_passes(Unit& unit, const Purpose& purpose = {}) {
  const auto run = [&](const char* name, Pass* pass) {
    pass(unit, purpose);
    inspect(unit, name);
  };
  inspect(unit, "lower");

  if (unit.kind == Unit::Kind::likelihood) {
    if (purpose.is_directional) run("differentiate_along", differentiate_along);
    run("apply_weights", apply_weights);
    if (!purpose.is_interpreted) {
      run("find_predictors", find_predictors);
      run("hoist", hoist);
    }
    if (purpose.order > 0) run("differentiate_hoisted", differentiate_hoisted);
    run("differentiate", differentiate);
    if (purpose.order == 2 && !purpose.is_interpreted && !keeps_all_in_outputs(unit, purpose)) {
      run("find_tiles", find_tiles);
      if (!purpose.is_for_gpu) run("find_looped_products", find_looped_products);
    }
    run("assign_sinks", assign_sinks);
  }
  if (unit.kind == Unit::Kind::map) run("write_outputs", write_outputs);
}

// A Hessian's code is several times as large as its gradient's. An exact kernel's is up to twice
// the quick one's, and may first be needed in the middle of a fit.
double size_allowance(const Purpose& purpose) {
  const bool is_retry = purpose.is_exact() && purpose.order > 0;
  const bool has_hessian =
      purpose.order == 2 || purpose.is_directional || purpose.role == Role::adjoint;
  return (has_hessian ? 8 : 1) * (is_retry ? 2.5 : 1);
}

std::optional<CompiledStage> compile_stage(Unit& unit, std::vector<Effect> effects) {
  if (effects.empty()) return std::nullopt;
  append(effects, to_outputs({unit.ir.number(0)}));  // the skeleton needs at least one
  const Restore own_effects(unit.effects, std::move(effects));
  CompiledStage stage{emit_row(unit, make_schedule(unit)), {}, {}};
  stage.code = reduction_source(unit, stage.row, Tasking::several);
  stage.invariants.resize(static_cast<std::size_t>(stage.row.parameters));
  Invariants(unit.ir, stage.row.invariants, stage.row.tables)
      .pack(nullptr, stage.invariants.data());
  return stage;
}

std::unique_ptr<CompiledLikelihood> compile_as_asked(const Signature& signature,
                                                     const Purpose& purpose) {
  const auto build = [&](Attempt attempt) {
    auto program = std::make_unique<CompiledLikelihood>();
    program->purpose = purpose;
    Unit& unit = program->unit;
    const auto hurry = attempt.start(unit.ir);
    unit.ir.size_allowance = size_allowance(purpose);
    program->lowered = lower_likelihood(unit, signature, purpose);
    run_passes(unit, purpose);
    if (purpose.is_interpreted) {
      program->interpreter.emplace(unit.ir, unit.effects);
      program->host_work.emplace(unit, Invariants(unit.ir, {}, {}));
      return program;
    }
    const RowFunction& row = program->row = emit_row(unit, make_schedule(unit));
    program->code = reduction_source(unit, row, purpose.tasking);
    program->host_work.emplace(unit, Invariants(unit.ir, row.invariants, row.tables));
    program->preparation = compile_stage(unit, unit.preparation);
    program->keys = compile_stage(unit, unit.key_effects);
    return program;
  };
  // The parts of a prior must all come from the same loops.
  if (signature.prior) return build(Attempt{most_unrolled, false});
  return best_unrolled(build, [&](const CompiledLikelihood& program) {
    // The host's compiler is slow over each of the skeleton's outputs, and a pair's weight takes a
    // search.
    std::size_t steps =
        program.row.steps + (purpose.is_for_gpu ? 0 : 3 * program.unit.layout.outputs.size());
    for (const Node& x : program.unit.ir.nodes()) steps += x.op == Op::pair_weight ? 60 : 0;
    // Within a loop over a group's rows, a loop over parameters has to scatter their derivatives.
    return signature.largest_group > 0 && program.row.has_scatter ? 16 * steps : steps;
  });
}

}  // namespace

std::unique_ptr<CompiledLikelihood> compile_likelihood(const Signature& signature,
                                                       const Purpose& purpose) {
  try {
    return compile_as_asked(signature, purpose);
  } catch (const CannotStage&) {
    Purpose plainer = purpose;
    plainer.staging = Staging::keys;
    return compile_as_asked(signature, plainer);
  }
}

std::unique_ptr<CompiledMap> compile_map(const Signature& signature, Precision precision,
                                         bool is_float32) {
  const auto build = [&](Attempt attempt) {
    auto program = std::make_unique<CompiledMap>();
    Unit& unit = program->unit;
    const auto hurry = attempt.start(unit.ir);
    program->lowered = lower_map(unit, signature, precision, is_float32);
    program->lowered.sites.push_back({nullptr, EndlessLoop::message, false});
    run_passes(unit);
    const RowFunction& row = program->row = emit_row(unit, make_schedule(unit));
    program->source = map_source(unit, row, count_of(program->lowered.results));
    program->invariants.emplace(unit.ir, row.invariants, row.tables);
    return program;
  };
  return best_unrolled(build, [](const CompiledMap& map) { return map.row.steps; });
}

CompiledKernel compile_kernel(const Closure& function, std::vector<KernelArgument> arguments,
                              bool has_checks) {
  const auto build = [&](Attempt attempt) {
    Unit unit;
    const auto hurry = attempt.start(unit.ir);
    const Diagnostics diagnostics = lower_kernel(unit, function, arguments, has_checks);
    run_passes(unit);
    std::vector<bool> is_written(arguments.size());
    for (const KernelArray& array : unit.body.arrays) {
      if (array.is_argument()) item(is_written, array.argument) = array.is_written;
    }
    return std::optional(CompiledKernel{diagnostics, arguments, is_written, find_hazards(unit.body),
                                        emit_kernel(unit, make_schedule(unit))});
  };
  while (true) {
    try {
      return *best_unrolled(build, [](const CompiledKernel& x) { return x.source.steps; });
    } catch (const WritesToValue& written) {
      item(arguments, written.argument).passing = KernelArgument::Passing::array;
      item(arguments, written.argument).is_written_number = true;
    }
  }
}

CompiledPhase compile_phase(const Closure& function, const PhaseRequest& request) {
  const auto build = [&](Attempt attempt) {
    Unit unit;
    const auto hurry = attempt.start(unit.ir);
    const LoweredPhase lowered = lower_phase(unit, function, request);
    run_passes(unit);
    return std::optional(CompiledPhase{emit_kernel(unit, make_schedule(unit)), lowered});
  };
  return *best_unrolled(build, [](const CompiledPhase& phase) { return phase.source.steps; });
}

}  // namespace rcudaenv::compiler
