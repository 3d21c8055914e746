// How a model is laid out in a block of agents/block.h: how many environments and threads a block
// has, what scratch its stages need, and which fields stay in shared memory during a launch.
#pragma once

#include "agents/model.h"

namespace rcudaenv::agents {

struct PlacedField : Field {
  bool is_used = false;
  bool is_shared = false;
};

struct BlockPlan {
  explicit BlockPlan(const Model& model);

  std::vector<PlacedField> fields;  // the model's, and then scratch
  std::vector<FieldIds> targets;    // by stage: the field that each parameter of its phase gets
  FieldIds tag_scratch;             // as agents/tag.h takes it
  int envs = 1;                     // the most in a block
  int threads = 0;
  FieldId tiled = -1;  // the field whose rows go through a tile: see env::write_rows()
  i64 tile = 0;        // its elements

 private:
  FieldId add_scratch(ElementType type, std::vector<int> dim);
  void add_tag_scratch(const stage::ObserveTag& stage);
  FieldIds targets_for(const Phase& phase);
  void choose_block(int max_items);
  void choose_tile(FieldId rows);
  void share_memory();
};

}  // namespace rcudaenv::agents
