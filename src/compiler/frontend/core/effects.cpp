#include "compiler/frontend/core/effects.h"

#include "compiler/ir/compile_error.h"

namespace rcudaenv::compiler {

int Effects::scope() const { return log.open.size() > 1 ? log.open.back().loop->id : 0; }

Term Effects::add(Op op, Type type, Terms args, int owner) {
  if (args[0].equals(0)) return ir_.intern({Op::constant, type});
  Node node{op, type, std::move(args), owner, ++time_};
  node.scope = scope();
  node.rate = Rate::row;
  if (op == Op::load || (op >= Op::atomic_add && op <= Op::atomic_max)) {
    const bool is_double = item(body.arrays, owner).type == ElementType::float64;
    node.width = is_double ? Width::wide : Width::loose;
  }
  const Term term = ir_.intern(std::move(node));
  log.open.back().statements.push_back({term});
  return term;
}

void Effects::open_loop(const Scope& loop, Term mask) {
  log.open.push_back({&loop, mask, ++time_});
}

int Effects::close_loop() {
  EffectLog::Block closed = std::move(log.open.back());
  log.open.pop_back();
  if (closed.statements.size() == 0) return 0;

  // A read in one step comes after all the writes of the step before.
  for (int i = log.reads.size() - 1; i >= 0 && log.reads[i].time >= closed.opened_at; --i) {
    if (log.reads[i].made_at < closed.opened_at)
      refuse_if_stale(log.reads[i], closed.opened_at, closed.loop->id);
  }
  ++ir_.revision;  // what was loaded inside the loop can't be used after it
  log.open.back().statements.push_back({closed.mask, closed.loop, closed.statements.release()});
  return scope();
}

void Effects::refuse_if_stale(const EffectLog::DeferredRead& read, int since, int loop) const {
  for (int i = log.writes.size() - 1; i >= 0 && log.writes[i].time > since; --i) {
    const EffectLog::Write& write = log.writes[i];
    const bool replaces_itself = write.distinct_in == loop && write.place == read.place;
    if (write.array != read.array || replaces_itself) continue;
    throw CompileError("A vector that is made from `" + read.array->name +
                           "` is used after that has changed, and a thread has no memory to keep "
                           "it in. Work on one element at a time, in a `for` loop.",
                       read.origin);
  }
}

void Effects::note_deferred_read(const KernelArray& array, Term place, int made_at,
                                 const void* origin) {
  const EffectLog::DeferredRead read{&array, place, made_at, time_, origin};
  log.reads.push_back(read);
  refuse_if_stale(read, made_at, -1);
}

void Effects::note_write(const KernelArray& array, Term place, bool is_new_at_each_step) {
  log.writes.push_back({&array, place, ++time_, is_new_at_each_step ? scope() : 0});
}

KernelBody Effects::finish() {
  body.statements = log.open[0].statements.release();
  return std::move(body);
}

}  // namespace rcudaenv::compiler
