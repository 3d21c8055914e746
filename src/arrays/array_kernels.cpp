// Compiles the arrays' built-in kernels, once for each target.
#include "arrays/draws.h"
#include "arrays/map_faults.h"
#include "arrays/moves.h"
#include "arrays/scan.h"
#include "runtime/device/built_in_entry.h"

namespace rcudaenv {

RCUDAENV_BUILT_IN(ForEach<DrawPair>);
RCUDAENV_BUILT_IN(ForEach<Gather>);
RCUDAENV_BUILT_IN(ForEach<Scatter>);
RCUDAENV_BUILT_IN(Transpose);
RCUDAENV_BUILT_IN(ForEach<ForwardFaults>);
RCUDAENV_BUILT_IN(ForEach<SetTurn>);

RCUDAENV_BUILT_IN(Fold<Total, Numbers, Totals>);
RCUDAENV_BUILT_IN(Fold<Total, Stored<Total>, Totals>);
RCUDAENV_BUILT_IN(Fold<Total, Numbers, Stored<Total>>);
RCUDAENV_BUILT_IN(Fold<Total, Stored<Total>, Stored<Total>>);
RCUDAENV_BUILT_IN(Fold<WideProduct, Numbers, Stored<WideProduct>>);
RCUDAENV_BUILT_IN(Fold<WideProduct, Stored<WideProduct>, Stored<WideProduct>>);
RCUDAENV_BUILT_IN(Fold<Extent, Numbers, Stored<Extent>>);
RCUDAENV_BUILT_IN(Fold<Extent, Stored<Extent>, Stored<Extent>>);
RCUDAENV_BUILT_IN(Fold<Count, Numbers, Stored<Count>>);
RCUDAENV_BUILT_IN(Fold<Count, Stored<Count>, Stored<Count>>);

RCUDAENV_BUILT_IN(Scan<Total, Running>);
RCUDAENV_BUILT_IN(Scan<WideProduct, Running>);
RCUDAENV_BUILT_IN(Scan<Extent, RunningExtreme>);
RCUDAENV_BUILT_IN(Scan<Count, SelectedPositions>);

}  // namespace rcudaenv
