#include "compiler/analysis/overlaps.h"

#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {

namespace {

struct Access {
  int serial;
  Term place;
  bool is_own;  // no other thread or step of a loop accesses this element here
};

struct Accesses {
  std::vector<Access> loads, writes;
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
            std::vector<Accesses>& by_array) {
  const bool is_grid_stride = loops.size() == 1 && loops[0]->first.exists() &&
                              is_position_in_grid(to_index(loops[0]->first));
  const auto access = [&](Term x) {
    const Term place = x.arg(1);
    return Access{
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
      item(by_array, x->owner).loads.push_back(access(x));
    } else if (touches_array(x->op)) {
      item(by_array, x->owner).writes.push_back(access(x));
    }
  }
}

bool is_elementwise(const std::vector<Access>& loads, const std::vector<Access>& writes) {
  const auto is_alike = [&](const Access& x) { return x.is_own && x.place == loads[0].place; };
  return loads.back().serial < writes.front().serial && all_of(loads, is_alike) &&
         all_of(writes, is_alike);
}

}  // namespace

std::vector<Hazard> find_hazards(const KernelBody& body) {
  std::vector<Accesses> accesses(body.arrays.size());
  std::vector<const Scope*> loops;
  gather(body.statements, loops, accesses);
  std::vector<Hazard> hazards;
  for (const KernelArray& read : body.arrays) {
    const std::vector<Access>& loads = item(accesses, read.id).loads;
    if (!read.is_argument() || loads.empty()) continue;
    for (const KernelArray& written : body.arrays) {
      const std::vector<Access>& writes = item(accesses, written.id).writes;
      if (!written.is_argument() || writes.empty() || written.id == read.id) continue;
      hazards.push_back({read.argument, written.argument,
                         read.type == written.type && is_elementwise(loads, writes)});
    }
  }
  return hazards;
}

}  // namespace rcudaenv::compiler
