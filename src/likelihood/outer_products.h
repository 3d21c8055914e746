// Finds the sums that are entries of an outer product, as X'WX is in a regression's Hessian. A
// whole product is added up for far less than it costs to bring each entry across the lanes.
#pragma once

#include <rcudaenv/reduce/row_memory.h>

#include "compiler/autodiff/differentiate.h"

namespace rcudaenv {

inline int panel_width(bool is_for_gpu) { return is_for_gpu ? gpu_panel_width : cpu_panel_width; }

// Of nested loops with fixed steps. It may be too many for an int.
double steps_of(const std::vector<const compiler::Scope*>& loops);

// One side of a product: each of `terms` in turn, at every step of the nested `loops`.
struct Factors {
  std::vector<const compiler::Scope*> loops;
  compiler::Terms terms;

  int steps() const { return static_cast<int>(steps_of(loops)); }
  int size() const { return compiler::count_of(terms) * steps(); }

  // The position of `term`, which is appended if new.
  int include(compiler::Term term);

  // Counts the steps from 0, as a whole real.
  compiler::Term step(compiler::Ir& ir) const;
};

struct OuterProduct {
  // The slot of the results that gets down[i] * across[j].
  struct Entry {
    int slot;
    int i;
    int j;
  };

  Factors across;
  Factors down;
  std::vector<Entry> wanted;
};

// Each removes from `sums` those that its products hold. The first takes sums with fixed slots,
// and on a GPU gives tiles of 32 x 32. The second takes those in nested loops, for a CPU.
std::vector<OuterProduct> take_tiles(std::vector<compiler::Share>& sums, bool is_for_gpu);
std::vector<OuterProduct> take_looped_products(std::vector<compiler::Share>& sums);

}  // namespace rcudaenv
