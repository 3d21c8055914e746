// An environment's stages and fields, and how they are laid out in a block of agents/block.h.
#pragma once

#include "agents/phase.h"

namespace rcudaenv::agents {

// The first fields are those of env::Clock.
constexpr int clock_fields = 8;

struct Field {
  enum class Storage {
    state,     // in shared memory during a launch, if there is room
    scratch,   // likewise, but it needn't outlast a stage
    in_place,  // always in its array
    common,    // one for all environments, and only read
  };

  ElementType type;
  std::vector<int> dim;  // in one environment
  Storage storage;
  bool is_used = false;
  bool is_shared = false;

  i64 size() const;
  i64 bytes() const;
};

// A function of agents/stages.h with its fields. With a phase, it is "change", "observe",
// "rows" or "record". Of the two that write a row for each agent, only the first has a tile.
struct Stage {
  std::string routine;
  std::vector<int> fields;
  const Phase* phase = nullptr;
  int stream = 0;
  std::vector<int> targets{};  // for each parameter of the phase, the field that it really gets
};

struct Plan {
  // It adds the scratch fields that the phases need. `width` is how many threads one environment
  // can keep busy.
  Plan(std::vector<Field> given_fields, std::vector<Stage> given_stages, int width);

  std::vector<Field> fields;
  std::vector<Stage> stages;
  int envs = 1;  // the most in a block
  int threads = 0;
  i64 tile = 0;  // elements: see write_rows() in agents/stages.h

 private:
  void add_scratch(Stage& stage);
  void choose_block(int width);
  void share_memory();
};

}  // namespace rcudaenv::agents
