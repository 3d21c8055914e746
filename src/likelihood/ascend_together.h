// Many searches on one model, each with its own steps. Those that go on share the launches.
#pragma once

#include "likelihood/ascent.h"
#include "likelihood/model.h"

namespace rcudaenv {

// Each task's parameters are its start. The results refer to `settings`.
std::vector<Ascent> ascend_together(Model& model, const std::vector<Task>& tasks,
                                    const Resamples& resamples, const SearchSettings& settings);

}  // namespace rcudaenv
