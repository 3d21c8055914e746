// Runs a Program's kernel on a device.
#pragma once

#include <rcudaenv/row_memory.h>

#include <functional>

#include "likelihood/program.h"
#include "likelihood/reduction.h"
#include "runtime/array.h"

namespace rcudaenv {

// The columns of a Signature, on one device. The caller keeps them alive.
struct Data {
  Device* device;
  i64 rows;
  std::vector<const Array*> columns;
  const Array* weights;  // of doubles, or null
};

struct RowRange {
  i64 first;
  i64 end;
};

class LoadedProgram {
 public:
  LoadedProgram(std::unique_ptr<Program> program, const Data& data);

  Program& program() { return *program_; }

  // Calls use(set, sums) for each of the parameter sets, with program().slots() sums.
  using UseSums = std::function<void(std::size_t set, const double* sums)>;
  void sum(const std::vector<const double*>& sets, RowRange rows, const UseSums& use);

  // Calls use(chunk, results) for each chunk of rows. The results are
  // [slot][row], packed as program().stored says.
  using UseChunk = std::function<void(RowRange chunk, const double* results)>;
  void by_row(const double* parameters, RowRange rows, const UseChunk& use);

 private:
  std::vector<Sum> run(const RowMemory& memory, RowRange rows, const Tasks& tasks,
                       int tally_blocks);
  std::vector<Sum> run_collecting(RowRange rows, const Tasks& task, double* sums);
  RowMemory plain_memory() const;

  std::unique_ptr<Program> program_;
  const Data* data_;
  std::shared_ptr<const Module> module_;
  RowKernels kernels_{};
};

}  // namespace rcudaenv
