// Compiles the environments' built-in kernel, once for each target.
#include "agents/episodes.h"
#include "runtime/device/built_in_entry.h"

namespace rcudaenv {

RCUDAENV_BUILT_IN(ForEach<agents::PackEpisodes>);

}  // namespace rcudaenv
