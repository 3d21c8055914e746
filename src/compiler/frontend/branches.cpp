// Paths that part and meet again.
#include <algorithm>
#include <utility>

#include "compiler/frontend/builtins.h"
#include "compiler/frontend/times.h"
#include "compiler/frontend/whole_sample.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {
namespace {

// What `%*%` makes of a plain vector.
bool is_column_of(const Value& matrix, const Value& vector) {
  return vector->dim.empty() && matrix->dim.size() == 2 && matrix->dim[1] == 1;
}

}  // namespace

// Where `code` ends, or none if every path through it jumps.
std::optional<Lowering::Exit> Lowering::attempt(const Code& code) {
  try {
    Value value = code();
    return Exit{state_.path, frame().variables, std::move(value)};
  } catch (const Abandoned&) {
    ++paths_ended_;
    return std::nullopt;
  }
}

void Lowering::jump(Jump kind, const Value& value) {
  if (kind != Jump::return_value && !jumps_.is_in_loop) refuse("It isn't inside a loop.");
  Exits& exits = kind == Jump::return_value
                     ? jumps_.returns
                     : (kind == Jump::break_loop ? jumps_.breaks : jumps_.nexts);
  exits.push_back({state_.path, frame().variables, value ? value : null_});
  throw Abandoned();
}

void Lowering::stop(const std::string& message) {
  fail(ir.mask(true), message);
  throw Abandoned();
}

Value Lowering::branch(Term condition, const Code& yes, const Code& no) {
  if (condition.is_constant()) return condition.equals(1) ? yes() : no();

  const Term path = state_.path;
  const int ended = paths_ended_;
  const Variables variables = frame().variables;
  Exits exits;
  for (const bool is_yes : {true, false}) {
    state_.path = path & (is_yes ? condition : ~condition);
    frame().variables = variables;
    if (std::optional<Exit> end = attempt(is_yes ? yes : no)) exits.push_back(std::move(*end));
  }
  if (exits.empty()) throw Abandoned();

  // Merging by the condition alone keeps the result free of the path that led here.
  const Term rest = exits.size() == 2 ? exits[0].path | exits[1].path : exits[0].path;
  exits[0].path = condition;
  Exit exit = join(std::move(exits));
  state_.path = paths_ended_ == ended ? path : rest;
  frame().variables = std::move(exit.variables);
  return exit.value;
}

Lowering::Exit Lowering::join(Exits exits) {
  Exit all = std::move(exits.back());
  for (auto exit = exits.rbegin() + 1; exit != exits.rend(); ++exit) {
    for (const auto& [name, value] : all.variables) exit->variables.emplace(name, nullptr);
    for (const auto& [name, value] : exit->variables) {
      Value& merged = all.variables[name];
      if (merged != value) merged = merge_variable(name, exit->path, value, merged);
    }
    all.value = merge(exit->path, exit->value, all.value);
    all.path = exit->path | all.path;
  }
  return all;
}

// Goes on from all of `exits`, which cover `whole_path` unless paths have ended since
// `jumps_before`.
void Lowering::resume(Exits exits, Term whole_path, int jumps_before) {
  if (exits.empty()) throw Abandoned();
  Exit exit = join(std::move(exits));
  state_.path = paths_ended_ == jumps_before ? whole_path : exit.path;
  frame().variables = std::move(exit.variables);
}

Value Lowering::merge_variable(const std::string& name, Term condition, Value yes, Value no) {
  const auto is_unset = [](const Value& x) { return !x || x->kind == Kind::missing; };
  if (is_unset(yes)) {
    std::swap(yes, no);
    condition = ~condition;
  }
  if (is_unset(yes)) return yes ? yes : no;

  // One side has only read a default. Those that a branch assigns are forced before it.
  if (yes->kind == Kind::promise) return no ? no : yes;
  if (no && no->kind == Kind::promise) return yes;

  if (!no) no = find(name, false, frame().parent);
  const auto assigned = [&](const Value& x) {
    return x->is_assigned.exists() ? x->is_assigned : ir.mask(true);
  };
  const bool has_other = no && no->kind != Kind::missing && (no->is_vector() || !yes->is_vector());
  const Term is_assigned =
      select(condition, assigned(yes), has_other ? assigned(no) : ir.mask(false));
  const Value merged = has_other ? merge(condition, yes, no) : yes;
  return is_assigned.equals(1) ? merged
                               : with(merged, [&](ValueData& x) { x.is_assigned = is_assigned; });
}

Value Lowering::merge(Term condition, const Value& yes, const Value& no) {
  // An environment's phase may return other things on other paths, so both are kept.
  const auto undecided = [&](const Value& unusable) {
    return !is_phase() ? unusable : with(unusable, [&](ValueData& x) {
      x.fields = {yes, no};
      x.is_first = condition;
    });
  };
  if (yes == no) return yes;
  if (yes->kind == Kind::unusable) return undecided(yes);
  if (no->kind == Kind::unusable) return undecided(no);
  const auto have_same_names = [&] {
    return yes->names == no->names || (yes->names && no->names && *yes->names == *no->names);
  };
  if (yes->kind == Kind::list && no->kind == Kind::list && yes->length == no->length &&
      yes->dim == no->dim && have_same_names()) {
    return with(yes, [&](ValueData& x) {
      for (std::size_t i = 0; i < x.fields.size(); ++i)
        x.fields[i] = merge(condition, yes->fields[i], no->fields[i]);
    });
  }

  if (yes->kind == Kind::function && no->kind == Kind::function) {
    ValueData choice{Kind::function};
    choice.fields = {yes, no};
    choice.is_first = condition;
    return make_value(std::move(choice));
  }

  // A kernel's array is read here for both paths, and not just for the one that was lowered last.
  const Restore path(state_.path, effects != nullptr ? ir.mask(true) : state_.path);
  Value first = snapshot(yes);
  Value second = snapshot(no);
  if (yes->kind == Kind::text && no->kind == Kind::text) {
    const auto labels = all_labels(yes, no);
    first = recode(*this, yes, labels, 0);
    second = recode(*this, no, labels, 0);
  }
  const bool are_alike = yes->is_vector() && no->is_vector() && first->labels == second->labels;
  const bool dims_differ = yes->dim != no->dim && yes->length == no->length && !yes->is_scalar();
  if (!are_alike || (dims_differ && !is_column_of(yes, no) && !is_column_of(no, yes))) {
    return undecided(make_unusable("A value is " + describe(yes) + " on one path and " +
                                   describe(no) +
                                   " on another, and their kinds or dimensions must agree."));
  }

  if (!(yes->time == no->time)) {
    check_has_unit(*this, yes);
    check_has_unit(*this, no);
  }

  const Term length = select(condition, yes->length, no->length);
  const Kind kind = std::max(yes->kind, no->kind);
  const auto element = [=](Term i) { return select(condition, first->at(i), second->at(i)); };
  const bool is_filled =
      first->elements->filling && first->elements->filling == second->elements->filling;
  const Value merged =
      is_filled ? make_view(length, kind, element) : generate(length, kind, element);
  if (is_filled) merged->elements->filling = first->elements->filling;
  return with(merged, [&](ValueData& x) {
    x.labels = first->labels;
    x.reach = wider(yes->reach, no->reach);
    if (yes->time == no->time) x.time = yes->time;
    if (yes->dim == no->dim || dims_differ) x.dim = yes->dim.empty() ? no->dim : yes->dim;
    for (std::size_t i = 0; i < yes->extents.size() && yes->extents.size() == no->extents.size();
         ++i)
      x.extents.push_back(select(condition, yes->extents[i], no->extents[i]));
    x.is_choice_of_arrays = yes->is_in_memory() || no->is_in_memory() || yes->is_choice_of_arrays ||
                            no->is_choice_of_arrays;
    if (have_same_names()) x.names = yes->names;
  });
}

}  // namespace rcudaenv::compiler
