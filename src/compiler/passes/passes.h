// The passes, in the order in which driver.cpp runs them. Each is in the file of its name, and
// rewrites a unit in place.
#pragma once

#include <rcudaenv/reduce/row_memory.h>

#include "compiler/ir/purpose.h"
#include "compiler/ir/unit.h"

namespace rcudaenv::compiler {

using Pass = void(Unit& unit, const Purpose& purpose);

// Replaces the value by its derivative along the direction. The gradient of that is the Hessian
// times the direction, which takes far less code than the whole Hessian.
Pass differentiate_along;

// Makes the objective, which is the value times the row's weight, and a result for each of the
// slots before the derivatives.
Pass apply_weights;

// Replaces products of a row of the data with parameters by predictors (ir/staging.h), where that
// saves time. Their coefficients are added to the results.
Pass find_predictors;

// Moves what depends on the parameters alone to the host, and gives the rows its values as inputs.
Pass hoist;

// Adds the derivatives of the hoisted values.
Pass differentiate_hoisted;

// Replaces the results, and the objective's derivatives in the inputs, by contributions to sums,
// or by effects that leave them for a later stage. It may throw CannotStage (stager.h).
Pass differentiate;

// These replace contributions by outer products. The first takes those with fixed slots, and the
// second those in nested loops.
Pass find_tiles;
Pass find_looped_products;

// Chooses where each sum is added up, and replaces contributions and products by effects.
Pass assign_sinks;

// Replaces a map's results, and its failure if it can fail, by effects.
Pass write_outputs;

// Whether assign_sinks() will keep every sum in the outputs, however many that takes. Then outer
// products would gain nothing.
bool keeps_all_in_outputs(const Unit& unit, const Purpose& purpose);

// How many columns of an outer product are added up together.
inline int panel_width(bool is_for_gpu) { return is_for_gpu ? gpu_panel_width : cpu_panel_width; }

}  // namespace rcudaenv::compiler
