// The compiler's entry points: an R function goes in, and a kernel's source comes out. None of them
// starts a C++ compiler. They throw CompileError for a function that they refuse.
//
// Two environment variables help developers. RCUDAENV_VERIFY_IR=1 checks the IR after each pass.
// RCUDAENV_PRINT_IR=1 prints it after each pass, and RCUDAENV_PRINT_IR=NAME after that pass alone.
#pragma once

#include <memory>
#include <optional>
#include <tuple>

#include "compiler/analysis/overlaps.h"
#include "compiler/codegen/emit_kernel.h"
#include "compiler/codegen/skeleton.h"
#include "compiler/frontend/lower.h"
#include "compiler/frontend/lower_phase.h"
#include "compiler/interpret/host_work.h"

namespace rcudaenv::compiler {

// All that a row program's source depends on. The data and their number of rows are not part of it.
struct Signature {
  const Closure* function;
  std::vector<RowArgument> arguments;
  std::vector<ColumnSource> columns;
  int parameters;
  int largest_group = 0;  // 0 without groups. It matters only to the size of a small matrix
};

// Which of a likelihood's kernels is wanted.
struct Purpose {
  int order;       // of the derivatives
  bool is_by_row;  // each row's results, unweighted, rather than their sums
  Precision precision;
  bool is_for_gpu;
  Tasking tasking;

  // The parameters are followed by a direction, and the value is the derivative along that.
  bool is_directional = false;

  // Without hoisting, each row repeats the work on the parameters, and the host has none.
  bool hoists = true;

  auto key() const {
    return std::tuple(order, is_by_row, precision, is_for_gpu, tasking, is_directional, hoists);
  }
};

struct CompiledLikelihood {
  Purpose purpose{};
  Unit unit;
  Lowered lowered;
  RowFunction row;
  std::string code;
  std::optional<HostWork> host_work;
};

struct CompiledMap {
  Unit unit;
  Lowered lowered;
  RowFunction row;
  MapSource source;
  std::optional<Invariants> invariants;
};

struct CompiledKernel {
  // The arguments as requested, except that a number which the kernel writes to has become an
  // array.
  std::vector<KernelArgument> arguments;
  std::vector<bool> is_written;
  std::vector<Hazard> hazards;

  KernelSource source;
  std::vector<FailureSite> sites;
  Warnings warnings;
};

struct CompiledPhase {
  KernelSource source;
  LoweredPhase lowered;  // without its body, whose IR is gone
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
