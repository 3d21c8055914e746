// Many searches on one model, each with its own steps. Those that go on share the launches.
#pragma once

#include "likelihood/ascent.h"
#include "likelihood/model.h"

namespace rcudaenv {

// Where the searches ended, one after another.
struct Ends {
  std::vector<double> parameters;
  std::vector<double> variances;
  std::vector<double> values;
  std::vector<Outcome> outcomes;
  std::vector<int> iterations;
};

// As Model::evaluate_separately() does.
using EvaluateTasks = std::function<void(const std::vector<Task>&, Model::Results)>;

// Each task's parameters are its start.
Ends ascend_together(const EvaluateTasks& evaluate, const std::vector<Task>& tasks,
                     const SearchSettings& settings);

}  // namespace rcudaenv
