// The compiler's entry points: an R function goes in, and a kernel's source comes out. None of them
// starts a C++ compiler. They throw CompileError for a function that they refuse.
//
// Two environment variables help developers. RCUDAENV_VERIFY_IR=1 checks the IR after each pass.
// RCUDAENV_PRINT_IR=1 prints it after each pass, and RCUDAENV_PRINT_IR=NAME after that pass alone.
#pragma once

#include <memory>
#include <optional>

#include "compiler/analysis/overlaps.h"
#include "compiler/codegen/emit_kernel.h"
#include "compiler/codegen/skeleton.h"
#include "compiler/frontend/lower.h"
#include "compiler/frontend/lower_phase.h"
#include "compiler/interpret/host_work.h"

namespace rcudaenv::compiler {

// A row function that writes numbers from the data alone to a tile (ir/staging.h).
struct CompiledStage {
  RowFunction row;
  std::string code;
  std::vector<double> invariants;
};

struct CompiledLikelihood {
  Purpose purpose{};
  Unit unit;
  Lowered lowered;
  RowFunction row;
  std::string code;
  std::optional<HostWork> host_work;
  std::optional<CompiledStage> preparation;
  std::optional<CompiledStage> keys;
  std::optional<Interpreter> interpreter;  // in place of the row function, if it is interpreted
};

struct CompiledMap {
  Unit unit;
  Lowered lowered;
  RowFunction row;
  MapSource source;
  std::optional<Invariants> invariants;
};

struct CompiledKernel : Diagnostics {
  // The arguments as requested, except that a number which the kernel writes to has become an
  // array.
  std::vector<KernelArgument> arguments;
  std::vector<bool> is_written;
  std::vector<Hazard> hazards;
  KernelSource source;
};

struct CompiledPhase {
  KernelSource source;
  LoweredPhase lowered;
};

std::unique_ptr<CompiledLikelihood> compile_likelihood(const Signature& signature,
                                                       const Purpose& purpose);

// The signature has from 1 to max_map_arrays columns. Its function isn't needed afterwards.
std::unique_ptr<CompiledMap> compile_map(const Signature& signature, Precision precision,
                                         bool is_float32);

CompiledKernel compile_kernel(const Closure& function, std::vector<KernelArgument> arguments,
                              bool has_checks);

CompiledPhase compile_phase(const Closure& function, const PhaseRequest& request);

}  // namespace rcudaenv::compiler
