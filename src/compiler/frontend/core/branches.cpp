// Lowers branches and jumps, and merges the values of paths that meet again.

#include "compiler/frontend/core/labels.h"
#include "compiler/frontend/core/names.h"
#include "compiler/frontend/core/times.h"

namespace rcudaenv::compiler {
namespace {

// Whether `matrix` has one column, as what `%*%` makes of the plain `vector` does.
bool is_column_of(const Value& matrix, const Value& vector) {
  return vector->dim.empty() && matrix->dim.size() == 2 && matrix->dim[1] == 1;
}

}  // namespace

// Runs `code`, and gives where it ends, or none if every path through it jumps.
std::optional<Exit> Lowering::follow(const Code& code) {
  try {
    Value value = code();
    return Exit{state_.at.path, frame().variables, std::move(value)};
  } catch (const Abandoned&) {
    ++state_.jumps.paths_ended;
    return std::nullopt;
  }
}

void Lowering::jump(Jump kind, const Value& value) {
  if (kind != Jump::return_value && !state_.jumps.is_in_loop) refuse("It isn't inside a loop.");
  Exits& exits = kind == Jump::return_value
                     ? state_.jumps.returns
                     : (kind == Jump::break_loop ? state_.jumps.breaks : state_.jumps.nexts);
  exits.push_back({state_.at.path, frame().variables, value ? value : null_});
  throw Abandoned();
}

void Lowering::stop(const std::string& message) {
  raise(ir.mask(true), message);
  throw Abandoned();
}

Value Lowering::branch(Term condition, const Code& yes, const Code& no) {
  if (condition.is_constant()) return condition.equals(1) ? yes() : no();

  const Term path = state_.at.path;
  const int ended = state_.jumps.paths_ended;
  const Variables variables = frame().variables;
  Exits exits;
  for (const bool is_yes : {true, false}) {
    state_.at.path = path & (is_yes ? condition : ~condition);
    frame().variables = variables;
    if (std::optional<Exit> end = follow(is_yes ? yes : no)) exits.push_back(std::move(*end));
  }
  if (exits.empty()) throw Abandoned();

  // Merging by the condition alone keeps the result free of the path that led here.
  const Term rest = exits.size() == 2 ? exits[0].path | exits[1].path : exits[0].path;
  exits[0].path = condition;
  Exit exit = join(std::move(exits));
  state_.at.path = state_.jumps.paths_ended == ended ? path : rest;
  frame().variables = std::move(exit.variables);
  return exit.value;
}

void Lowering::unless(Term condition, const std::function<void()>& code) {
  const auto run_code = [&] {
    code();
    return null_;
  };
  branch(
      condition, [&] { return null_; }, run_code);
}

Exit Lowering::join(Exits exits) {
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

// Goes on from all of `exits`. Together they make `whole_path`, which is a simpler mask than their
// union, unless the count of ended paths has changed from `ended_before`.
void Lowering::resume(Exits exits, Term whole_path, int ended_before) {
  if (exits.empty()) throw Abandoned();
  Exit exit = join(std::move(exits));
  state_.at.path = state_.jumps.paths_ended == ended_before ? whole_path : exit.path;
  frame().variables = std::move(exit.variables);
}

Value Lowering::merge_variable(const std::string& name, Term condition, Value yes, Value no) {
  const auto is_unset = [](const Value& x) { return !x || x->kind == Kind::missing; };
  if (is_unset(yes)) {
    std::swap(yes, no);
    condition = ~condition;
  }
  if (is_unset(yes)) return yes ? yes : no;

  // The other side can only have read the default, since one that a branch assigns is forced first.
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
  if (yes == no) return yes;
  if (yes->kind == Kind::unusable) return dialect.unmerged(yes, condition, yes, no);
  if (no->kind == Kind::unusable) return dialect.unmerged(no, condition, yes, no);
  if (yes->kind == Kind::list && no->kind == Kind::list && yes->length == no->length &&
      yes->dim == no->dim && have_same_names(yes, no)) {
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

  // An array is read here for both paths, and not just for the one that was lowered last.
  const Restore path(state_.at.path, policy.has_effects ? ir.mask(true) : state_.at.path);
  Value first = dereference(yes);
  Value second = dereference(no);
  if (yes->kind == Kind::text && no->kind == Kind::text) {
    const auto labels = all_labels(yes, no);
    first = recode(*this, yes, labels, 0);
    second = recode(*this, no, labels, 0);
  }
  const bool are_alike = yes->is_vector() && no->is_vector() && first->labels == second->labels;
  const bool dims_differ = yes->dim != no->dim && yes->length == no->length && !yes->is_scalar();
  if (!are_alike || (dims_differ && !is_column_of(yes, no) && !is_column_of(no, yes))) {
    const Value error =
        make_unusable("A value is " + describe(yes) + " on one path and " + describe(no) +
                      " on another, and their kinds or dimensions must agree.");
    return dialect.unmerged(error, condition, yes, no);
  }

  if (!(yes->time == no->time)) {
    check_has_unit(*this, yes);
    check_has_unit(*this, no);
  }

  const Term length = select(condition, yes->length, no->length);
  const Kind kind = std::max(yes->kind, no->kind);
  const auto element = [=](Term i) { return select(condition, first->at(i), second->at(i)); };
  const std::shared_ptr<LoopVector> loop_vector = first->elements->loop_vector;
  const bool is_loop_vector = loop_vector && loop_vector == second->elements->loop_vector;
  const bool are_stored = first->is_stored() && second->is_stored() && length.is_constant();
  Value merged = is_loop_vector || are_stored ? make_view(length, kind, element)
                                              : generate(length, kind, element);
  if (is_loop_vector) merged->elements->loop_vector = loop_vector;
  if (are_stored) merged = with_array(merged, select(condition, array_of(first), array_of(second)));
  return with(merged, [&](ValueData& x) {
    x.labels = first->labels;
    x.sample_shape = wider(yes->sample_shape, no->sample_shape);
    if (yes->time == no->time) x.time = yes->time;
    if (yes->dim == no->dim || dims_differ) x.dim = yes->dim.empty() ? no->dim : yes->dim;
    for (std::size_t i = 0; i < yes->extents.size() && yes->extents.size() == no->extents.size();
         ++i)
      x.extents.push_back(select(condition, yes->extents[i], no->extents[i]));
    x.is_choice_of_arrays = yes->is_in_memory() || no->is_in_memory() || yes->is_choice_of_arrays ||
                            no->is_choice_of_arrays;
    const bool keeps_names = have_same_names(yes, no);
    if (keeps_names) {
      std::tie(x.names, x.row_names, x.column_names) =
          std::tie(yes->names, yes->row_names, yes->column_names);
    }
    x.has_lost_names = !keeps_names || yes->has_lost_names || no->has_lost_names;
  });
}

}  // namespace rcudaenv::compiler
