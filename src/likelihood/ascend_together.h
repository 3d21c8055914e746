// Runs many searches on one model. Each takes its own steps, and all that are still going are
// evaluated together.
#pragma once

#include "inference/ascent.h"
#include "likelihood/model.h"

namespace rcudaenv {

// Evaluates tasks as Model::evaluate_separately() does.
using EvaluateTasks = std::function<void(const std::vector<Task>&, Model::Results)>;

// Gets a task's number and what its search found, on any thread.
using KeepResult = std::function<void(i64, const inference::SearchResult&)>;

// Each task's parameters are its start.
void ascend_together(const EvaluateTasks& evaluate, const std::vector<Task>& tasks,
                     const inference::SearchSettings& settings, const KeepResult& keep);

}  // namespace rcudaenv
