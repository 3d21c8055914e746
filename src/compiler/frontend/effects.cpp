#include "compiler/frontend/effects.h"

#include <utility>

#include "compiler/ir/compile_error.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {

int Effects::scope() const { return open_.size() > 1 ? open_.back().statement.loop->id : 0; }

Term Effects::add_parameter(const char* type, double low, double high) {
  Node node{Op::argument, high > low ? Type::index : Type::real, {}, count_of(body.parameters)};
  body.parameters.emplace_back(type);
  node.rate = Rate::row;
  node.low = low;
  node.high = high;
  return to_real(ir_.intern(node));
}

Term Effects::add(Op op, Type type, Terms args, int owner) {
  if (args[0].equals(0)) return ir_.intern({Op::constant, type});
  Node node{op, type, std::move(args), owner, ++serial_};
  node.scope = scope();
  node.rate = Rate::row;
  if (op == Op::load || (op >= Op::atomic_add && op <= Op::atomic_max)) {
    const bool is_double = item(body.arrays, owner).type == ElementType::float64;
    node.width = is_double ? Width::wide : Width::loose;
  }
  const Term term = ir_.intern(std::move(node));
  open_.back().statement.body.push_back({term});
  return term;
}

void Effects::open_loop(const Scope& loop, Term mask) {
  open_.push_back({{mask, &loop}, ++serial_});
}

int Effects::close_loop() {
  OpenLoop closed = std::move(open_.back());
  open_.pop_back();
  if (closed.statement.body.empty()) return 0;

  // A later step reads after what an earlier one wrote.
  for (auto read = reads_.rbegin(); read != reads_.rend() && read->serial >= closed.opened_at;
       ++read) {
    if (read->made_at < closed.opened_at)
      refuse_if_stale(*read, closed.opened_at, closed.statement.loop->id);
  }
  ++ir_.revision;  // what was loaded inside can't be used after
  open_.back().statement.body.push_back(std::move(closed.statement));
  return scope();
}

void Effects::refuse_if_stale(const LateRead& read, int since, int loop) const {
  for (auto write = writes_.rbegin(); write != writes_.rend() && write->serial > since; ++write) {
    const bool replaces_itself = write->distinct_in == loop && write->place == read.place;
    if (write->array != read.array || replaces_itself) continue;
    throw CompileError("A vector that is made from `" + read.array->name +
                           "` is used after that has changed, and a thread has no memory to keep "
                           "it in. Work on one element at a time, in a `for` loop.",
                       read.origin);
  }
}

void Effects::note_late_read(const KernelArray& array, Term place, int made_at,
                             const void* origin) {
  refuse_if_stale(reads_.emplace_back(LateRead{&array, place, made_at, serial_, origin}), made_at,
                  -1);
}

void Effects::note_write(const KernelArray& array, Term place, bool is_new_at_each_step) {
  writes_.push_back({&array, place, ++serial_, is_new_at_each_step ? scope() : 0});
}

Effects::Checkpoint Effects::checkpoint() const {
  return {open_.size(), open_.back().statement.body.size(), reads_.size(), writes_.size(),
          local_elements};
}

void Effects::roll_back(const Checkpoint& to) {
  open_.resize(to.depth);
  open_.back().statement.body.resize(to.statements);
  reads_.resize(to.reads);
  writes_.resize(to.writes);
  local_elements = to.local_elements;
  ++ir_.revision;
}

KernelBody Effects::finish() {
  body.statements = std::move(open_[0].statement.body);
  return std::move(body);
}

}  // namespace rcudaenv::compiler
