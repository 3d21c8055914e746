#include "kernels/overlaps.h"

#include <algorithm>

#include "compiler/ir/terms.h"

namespace rcudaenv {

using namespace compiler;

namespace {

struct Touch {
  int serial;
  Term place;
  bool is_own;  // no other thread or step of a loop comes here with this place
};

struct Touches {
  std::vector<Touch> loads, writes;
};

// `block * threads + thread` along the first axis, which is `global_idx() - 1`.
bool is_position_in_grid(Term x) {
  const auto is_member = [](Term y, int of_place) {
    return y.is(Op::place) && y->owner == of_place && y->position == 0;
  };
  for (std::size_t i = 0; i < 2 && x.is(Op::add); ++i) {
    const Term start = x.arg(i);
    for (std::size_t k = 0; k < 2 && start.is(Op::multiply); ++k) {
      if (is_member(x.arg(1 - i), 0) && is_member(start.arg(k), 1) &&
          is_member(start.arg(1 - k), 2))
        return true;
    }
  }
  return false;
}

// `loops` are those around the statements.
void gather(const Statements& statements, std::vector<const Scope*>& loops,
            std::vector<Touches>& by_array) {
  const bool is_grid_stride = loops.size() == 1 && loops[0]->first.exists() &&
                              is_position_in_grid(to_index(loops[0]->first));
  const auto touch = [&](Term x) {
    const Term place = x.arg(1);
    return Touch{
        x->position, place,
        is_grid_stride ? place == loops[0]->counter : loops.empty() && is_position_in_grid(place)};
  };
  for (const Statement& statement : statements) {
    const Term x = statement.term;
    if (statement.loop != nullptr) {
      loops.push_back(statement.loop);
      gather(statement.body, loops, by_array);
      loops.pop_back();
    } else if (x.is(Op::load)) {
      item(by_array, x->owner).loads.push_back(touch(x));
    } else if (x->op >= Op::store && x->op <= Op::atomic_max) {
      item(by_array, x->owner).writes.push_back(touch(x));
    }
  }
}

bool is_elementwise(const std::vector<Touch>& loads, const std::vector<Touch>& writes) {
  const auto is_alike = [&](const Touch& x) { return x.is_own && x.place == loads[0].place; };
  return loads.back().serial < writes.front().serial &&
         std::all_of(loads.begin(), loads.end(), is_alike) &&
         std::all_of(writes.begin(), writes.end(), is_alike);
}

}  // namespace

std::vector<Hazard> find_hazards(const KernelBody& body) {
  std::vector<Touches> touches(body.arrays.size());
  std::vector<const Scope*> loops;
  gather(body.statements, loops, touches);
  std::vector<Hazard> hazards;
  for (const KernelArray& read : body.arrays) {
    const std::vector<Touch>& loads = item(touches, read.id).loads;
    if (!read.is_argument() || loads.empty()) continue;
    for (const KernelArray& written : body.arrays) {
      const std::vector<Touch>& writes = item(touches, written.id).writes;
      if (!written.is_argument() || writes.empty() || written.id == read.id) continue;
      hazards.push_back({read.argument, written.argument,
                         read.type == written.type && is_elementwise(loads, writes)});
    }
  }
  return hazards;
}

}  // namespace rcudaenv
