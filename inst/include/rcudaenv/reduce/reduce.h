// The reduction skeleton: for each task, the sum over rows of each output of a row function.
//
// A row function is a trivially copyable type that holds its data, usually Columns:
//
//   struct Row : RowDefaults {
//     static constexpr int outputs = ...;
//     template <int Width>
//     RCUDAENV_INLINE void operator()(const double* parameters, const Strip<Width>& strip,
//                                     double (&out)[outputs][Width]);
//   };
//
// The first output is compensated at every row. The others, which may be many, are plain sums
// over one thread's rows of one launch, and compensated from there on.
//
// On a GPU, `reduce_rows<Row, Width>` is a kernel that takes a ReducePlan and a Row. On a CPU it is
// a function that takes pointers to those two, and the number of the block to run.
#pragma once

#ifdef __CUDACC__
#include <rcudaenv/reduce/gpu.h>
#else
#include <rcudaenv/reduce/cpu.h>
#endif
