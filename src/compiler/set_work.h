// The work that the host interprets around a likelihood's kernels (interpret/host_work.h), compiled
// for parameter sets that stay on the device.
#pragma once

#include "compiler/driver.h"

namespace rcudaenv::compiler {

// Where a set has a number.
struct SetPlace {
  enum class Area { parameters, work, constants };

  Area area;
  int at;
};

struct SetWork {
  // What one program takes and leaves.
  struct Part {
    std::vector<SetPlace> packed;        // as HostWork::pack() has them
    std::vector<SetPlace> coefficients;  // and as pack_coefficients() does

    // In the work: the adjoints of its hoisted values, which must be filled in between the kernels.
    // An interpreted program has what it stored there.
    int sums;
  };

  // The module has the kernel `before`, which hoists and runs the interpreted programs, and the
  // kernel `after`, which adds the chain rule's share to the gradient. Each is there only if it has
  // a cost, in multiply-adds for each set.
  std::string code;
  double cost_before = 0;
  double cost_after = 0;

  std::vector<double> constants;
  int size = 0;  // of a set's work
  std::vector<Part> parts;
};

// The programs are for gradients in the same parameters. There is no result if their work needs the
// host's routines, is too large for a thread, or is sooner interpreted for so many `sets` than
// compiled.
std::optional<SetWork> compile_set_work(const std::vector<const CompiledLikelihood*>& programs,
                                        int sets);

}  // namespace rcudaenv::compiler
