// Which columns of a sparse design are combinations of earlier ones, as glm() finds by a QR
// decomposition in their own order.
#pragma once

#include "inference/factorisation.h"

namespace rcudaenv::inference {

// `factor` has been inverted, and is that of the design's cross-product. The columns' `ranks` give
// their order, and `lengths` their sizes. The result has one column for each open direction, or
// fewer if rounding error hides some.
std::vector<size_t> find_aliased(const Factorisation& factor, const std::vector<size_t>& ranks,
                                 const Vector& lengths);

}  // namespace rcudaenv::inference
