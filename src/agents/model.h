// An environment as data: its arrays, and the stages that a step or a reset goes through. This says
// what each stage does. How it runs, and where its arrays are meanwhile, is up to an executor.
#pragma once

#include <functional>
#include <numeric>
#include <variant>

#include "compiler/driver.h"
#include "runtime/device/mailbox.h"

namespace rcudaenv::agents {

// One of the user's R functions, compiled to C++.
struct Phase : compiler::CompiledPhase {
  int rows, columns;             // of its items
  std::vector<int> own;          // how many numbers of each field belong to an item
  std::vector<FaultSite> sites;  // those of `lowered`, with the user's code as text

  int items() const { return rows * columns; }
};

// An array with a part for each environment.
struct Field {
  enum class Kind {
    state,    // stages read and write it
    output,   // stages write it, mostly for the host or another kernel to read
    common,   // all environments have the same part, and only read it
    scratch,  // an executor's own, whose values needn't outlast a stage
  };

  ElementType type;
  std::vector<int> dim;  // of one environment's part
  Kind kind;

  i64 size() const { return std::accumulate(dim.begin(), dim.end(), i64{1}, std::multiplies<>()); }
};

using FieldId = int;  // a position in Model::fields
using FieldIds = std::vector<FieldId>;

// Stages apply only to the environments that are *selected*, unless they say otherwise.
namespace stage {

// Selects the environments that take this step. Without `auto_reset`, a finished one waits.
struct SelectRunning {
  bool auto_reset;
};

// Advances the time, and clears the last step's flags. It clears every environment's rewards.
struct BeginStep {};

// Adds the step's rewards to the episode's returns.
struct AddRewards {};

// Keeps only those selected whose episode has just ended, and gives a rollout their lengths.
struct SelectFinished {};

// Gives a rollout the returns of those episodes.
struct KeepReturns {};

// Sets the time and the returns to zero.
struct BeginEpisode {};

// A call of one of the user's functions, for each of its agents, cells or environments.
struct Call {
  const Phase* phase;
  int stream;  // of its random numbers
};

// Every call sees the state as it was. Their new values are stored, and then their additions.
struct RunPhase : Call {};

// Each agent's call gives its row of `to`: an observation, an action mask or a flag.
struct WriteRows : Call {
  FieldId to;
};

// Gives a rollout one row for every environment, selected or not.
struct Record : Call {};

// Marks where the host launches a kernel of the user's, which runs on every environment.
struct UserKernel {};

// Writes the observations of "TagContinuous".
struct ObserveTag {
  FieldId to;
  FieldIds state;  // the members of env::TagState
  int neighbours;  // how many each agent sees, or 0 for all other agents
};

// Gives a rollout a frame of its log, after a step or else after a reset.
struct Log {
  bool after_step;
  FieldId slots;  // each environment's position among the logged ones, from 1, or 0
  FieldIds fields;
};

struct Copy {
  FieldId from, to;
};

// Applies to the environments that aren't selected, to shield them from a UserKernel.
struct CopyUnselected : Copy {};

struct Clear {
  FieldId field;
};

}  // namespace stage

using Stage =
    std::variant<stage::SelectRunning, stage::BeginStep, stage::AddRewards, stage::SelectFinished,
                 stage::KeepReturns, stage::BeginEpisode, stage::RunPhase, stage::WriteRows,
                 stage::Record, stage::UserKernel, stage::ObserveTag, stage::Log, stage::Copy,
                 stage::CopyUnselected, stage::Clear>;

struct Model {
  std::vector<Field> fields;
  FieldIds clock;  // the members of env::Clock
  FieldId rewards, returns;
  std::vector<Stage> stages;
  int max_items;  // the number of agents, or of cells if that is greater and a phase runs on them
};

}  // namespace rcudaenv::agents
