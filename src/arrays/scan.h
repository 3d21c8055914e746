// The kernel that gives each element the aggregate of all up to it.
//
// A block takes one part of the vector, and starts from a fold of the earlier parts. The order is
// fixed, where that of CUB's scan varies from run to run.
#pragma once

#include "arrays/fold.h"

namespace rcudaenv {

// What a scan writes for the element x at position i.
struct Running {
  Destination out;

  template <class Aggregate>
  RCUDAENV_INLINE void put(i64 i, double /*x*/, const Aggregate& all) const {
    out.put(i, all.value());
  }
};

struct RunningExtreme {
  Destination out;
  bool is_most;

  RCUDAENV_INLINE void put(i64 i, double /*x*/, const Extent& all) const {
    out.put(i, is_nan(all.missing) ? all.missing : (is_most ? all.most : all.least));
  }
};

struct SelectedPositions {
  Destination out;

  RCUDAENV_INLINE void put(i64 i, double x, const Count& all) const {
    if (x != 0) out.put(all.selected - 1, is_nan(x) ? x : static_cast<double>(i + 1));
  }
};

template <class Aggregate, class Sink>
struct Scan : BlockDefaults {
  Column column;
  Sink sink;
  i64 length;
  i64 part_length;
  const Aggregate* parts;

  RCUDAENV_INLINE void operator()(ThreadBlock block) const {
    Registers<Aggregate> own;
    block.each([&](int thread) RCUDAENV_LAMBDA {
      own[thread] = Aggregate::empty();
      for (i64 part = thread; part < block.index; part += block.threads)
        own[thread].add(parts[part]);
    });
    RCUDAENV_SHARED Aggregate up_to[max_threads];
    scan_threads(block, own, up_to);
    Aggregate before = up_to[block.threads - 1];

    // In each tile, a thread takes a batch of neighbouring elements.
    const i64 end = lesser((block.index + 1) * part_length, length);
    for (i64 tile = block.index * part_length; tile < end;
         tile += i64{block.threads} * fold_batch) {
      block.each([&](int thread) RCUDAENV_LAMBDA {
        const i64 first = lesser(tile + i64{thread} * fold_batch, end);
        own[thread] = Aggregate::empty();
        Numbers{column, Skip::none}.add_to(own[thread], first, 1,
                                           static_cast<int>(lesser<i64>(end - first, fold_batch)));
      });
      scan_threads(block, own, up_to);
      block.each([&](int thread) RCUDAENV_LAMBDA {
        const i64 first = tile + i64{thread} * fold_batch;
        Aggregate all = before;
        if (thread > 0) all.add(up_to[thread - 1]);
        for (i64 i = first; i < lesser(first + fold_batch, end); ++i) {
          const double x = column[i];
          all.add(x);
          sink.put(i, x, all);
        }
      });
      before.add(up_to[block.threads - 1]);
    }
  }

 private:
  // Hillis and Steele (1986): each round doubles the threads that an aggregate covers.
  RCUDAENV_INLINE static void scan_threads(ThreadBlock block, Registers<Aggregate>& own,
                                           Aggregate* up_to) {
    for (int covered = 1;; covered *= 2) {
      block.sync();
      block.each([&](int thread) RCUDAENV_LAMBDA { up_to[thread] = own[thread]; });
      block.sync();
      if (covered >= block.threads) return;
      block.each([&](int thread) RCUDAENV_LAMBDA {
        if (thread >= covered) own[thread].add(up_to[thread - covered]);
      });
    }
  }
};

}  // namespace rcudaenv
