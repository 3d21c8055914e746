// Lowers an R loop to a loop of the IR, which carries the variables that its steps assign.
#include <rcudaenv/core/bits.h>

#include <tuple>

#include "compiler/frontend/core/loop_vector.h"
#include "compiler/frontend/core/names.h"
#include "compiler/interpret/interpret.h"
#include "compiler/ir/arrays.h"

namespace rcudaenv::compiler {
namespace {

constexpr double max_while_steps = 1e7;

bool can_carry(const Value& x) {
  return x->is_vector() && !x->is_in_memory() && x->has_fixed_length() &&
         x->size() <= x->length->ir->max_array_elements();
}

// What a loop carries of a vector that has been kept: its array, or its items.
Terms carried_terms(const Value& x) {
  return x->is_stored() ? Terms{x->elements->stored} : x->elements->items;
}

// `model`, with such terms.
Value with_carried(const Value& model, const Terms& terms) {
  const Value assigned = with(model, [](ValueData& x) { x.is_assigned = {}; });
  if (!terms.empty() && is_array(terms[0])) return with_array(assigned, terms[0]);
  return with_numbers(assigned, make_vector(*model->length->ir, transformed(terms, to_real), {}));
}

// A kernel carries floats as floats.
Term variable_in(Term element) { return element.is(Op::widen) ? element.arg(0) : element; }

}  // namespace

// Lowers the step with the variables that it assigns standing for their values at any step. If the
// step changes the kind or shape of one, the guess for that one is widened and it is tried again.
class Lowering::RolledLoop {
 public:
  // `count` is none for a loop that only a jump ends.
  RolledLoop(Lowering& owner, Term count, Footprint footprint, Step step, const Stride* stride)
      : owner_(owner),
        ir_(owner.ir),
        count_(count),
        footprint_(std::move(footprint)),
        step_(std::move(step)),
        stride_(stride) {}

  void run() {
    owner_.force_promises(footprint_.assigned);
    before_ = owner_.frame().variables;
    for (const std::string& name : footprint_.assigned) {
      Value value = owner_.find(name);
      if (!value || !value->is_vector()) continue;
      if (value->is_in_memory()) {
        arrays_[name] = value->array();
        continue;
      }
      if (value->array() != nullptr && footprint_.subscripts.count(name) > 0)
        throw WritesToValue{value->array()->argument};
      if (!value->is_assigned.exists()) value = owner_.without_nulls(value, ir_.mask(true));
      if (suits_loop_vector(name, value)) {
        loop_vectors_[name] = {value};
        continue;
      }
      entry_[name] = can_carry(value) ? owner_.kept(value) : varying(name);
      if (entry_[name]->kind == Kind::real) widths_[name] = width_of(carried_terms(entry_[name]));
    }
    bool is_steady = false;
    while (!is_steady) is_steady = owner_.speculate([&] { return try_shapes(); });
  }

 private:
  struct Built {
    Value before;
    LoopVector::Window window{};
    std::shared_ptr<LoopVector> vector{};
  };

  bool suits_loop_vector(const std::string& name, const Value& x) const {
    return owner_.policy.has_loop_vectors && count_.exists() && !footprint_.may_leave &&
           footprint_.subscripts.count(name) > 0 && x->is_numeric() && !x->has_fixed_length() &&
           !x->is_assigned.exists();
  }

  // Returns false if the step must be tried again.
  bool carry_loop_vector(const std::string& name, const Value& value) {
    Built& built = loop_vectors_[name];
    if (!built.vector->is_kept_in(value)) {
      loop_vectors_.erase(name);
      entry_[name] = varying(name);
      return false;
    }
    const bool is_steady = built.window.exists() && value->kind <= built.before->kind;
    built.window = built.vector->window();
    built.before = like(built.before, value);
    if (is_steady) built.vector->carry(value);
    return is_steady;
  }

  // What stands for a variable that the loop can't carry. It is an error only if it is read.
  Value varying(const std::string& name) const {
    return make_unusable(
        "`" + name +
        "` is carried from step to step of a long loop, so it must be a "
        "vector that keeps one length, of at most 8,192. That must be known when it is compiled" +
        (owner_.policy.has_loop_vectors
             ? ": make it with the most that it could need, as `numeric(20)`. Or a `for` loop with "
               "no `break` can fill a vector of any length, upwards at its counter."
             : ", as that of `m[i, 1:3]` is."));
  }

  // `model`, with a variable of the loop for each of its carried terms.
  Value carried(const Value& model, const Terms& initial, Width width = Width::loose) {
    Terms variables;
    for (Term x : initial) {
      if (is_array(x) && x->width < width) x = with_width(x, width);
      if (!is_array(x) && width != Width::loose)
        x = apply(width == Width::narrow ? Op::narrow : Op::to_double, x);
      variables.push_back(add_variable(*loop_, x));
    }
    return with_carried(model, variables);
  }

  static Term with_width(Term array, Width width) {
    return tabulate(*array->ir, array->length, 0, [&](Term i) {
      const Term x = element(array, i);
      return width == Width::narrow ? rounded_to_float(x) : apply(Op::to_double, x);
    });
  }

  // For a value that first appears in the loop. It is NA where no step has set it.
  Value carried_from_step(const Value& value, Term is_set) {
    const Value kept = owner_.kept(value);
    const Terms next = carried_terms(kept);
    Terms unset(next.size(), ir_.number(na_real()));
    if (kept->is_stored())
      unset = {tabulate(ir_, kept->size(), 0, [](Term i) { return number(i, na_real()); })};
    Value variables = carried(value, unset);
    const Terms terms = carried_terms(variables);
    for (std::size_t i = 0; i < next.size(); ++i)
      set_next(terms[i], select(is_set, next[i], terms[i]));
    return variables;
  }

  void set_next(Term element, Term next) {
    next_of(variable_in(element)) = element.is(Op::widen) ? apply(Op::narrow, next) : next;
  }

  // Returns false if a variable changes its kind or shape, so that the step must be tried again.
  bool try_shapes() {
    const Term wanted = owner_.mask() & ~owner_.state_.failure.failed;
    loop_ = &open_loop(count_.exists() ? owner_.steps_where(wanted, count_)
                                       : ir_.number(max_while_steps));
    loop_->is_unbounded = !count_.exists();
    if (stride_ != nullptr)
      std::tie(loop_->first, loop_->step) = std::tie(stride_->first, stride_->step);
    if (footprint_.may_leave || !count_.exists()) loop_->goes_on = add_variable(*loop_, wanted);

    Variables& variables = owner_.frame().variables;
    variables = before_;
    carried_.clear();
    for (const auto& [name, value] : entry_) {
      variables[name] = value->is_vector()
                            ? carried_[name] = carried(value, carried_terms(value), widths_[name])
                            : value;
    }

    LoopEffects steps(owner_, *loop_);
    for (auto& [name, built] : loop_vectors_) {
      built.vector = std::make_shared<LoopVector>(owner_, *loop_, built.before, built.window);
      variables[name] = built.vector->at_start_of_step();
    }
    Jumps jumps = lower_step();
    Term goes_on = ir_.mask(false);
    for (const Exit& exit : jumps.nexts) goes_on = goes_on | exit.path;
    const bool can_fall_out = count_.exists() || !jumps.breaks.empty();
    Exits ends = std::move(jumps.breaks);
    append(ends, jumps.nexts);
    if (!ends.empty() && !carry_variables(owner_.join(std::move(ends)))) return false;
    const std::optional<Exit> returned = carry_return(std::move(jumps.returns));
    if (loop_->goes_on.exists()) set_next(loop_->goes_on, goes_on & ~owner_.state_.failure.failed);
    steps.finish();
    leave(returned, can_fall_out);
    return true;
  }

  // The step's own end counts as a `next`.
  Jumps lower_step() {
    const Region body(owner_.state_, true);
    std::optional<Exit> end = owner_.follow([&] {
      step_(to_real(loop_->counter));
      return owner_.null_;
    });
    if (end) owner_.state_.jumps.nexts.push_back(std::move(*end));
    return owner_.state_.jumps;
  }

  bool carry_variables(Exit&& end) {
    bool is_steady = true;
    for (auto& [name, value] : end.variables) {
      if (footprint_.assigned.count(name) == 0 || value->kind == Kind::missing) continue;
      if (arrays_.count(name) > 0) {
        if (value->array() == arrays_[name]) continue;
        owner_.refuse("`" + name +
                      "` names an array, so a long loop can assign only to its elements.");
      }
      if (loop_vectors_.count(name) > 0) {
        is_steady = carry_loop_vector(name, value) && is_steady;
        continue;
      }
      if (carried_.count(name) == 0) {
        // A thread would have to check each element, even if nothing reads them.
        const bool is_kept =
            can_carry(value) && (value->size() <= 64 || !owner_.policy.has_effects);
        const Term is_set = value->is_assigned.exists() ? value->is_assigned : ir_.mask(true);
        fresh_[name] =
            is_kept
                ? carried_from_step(value, is_set)
                : make_unusable("`" + name + "` can't be used after the long loop that sets it.");
        if (before_.count(name) == 0 || entry_.count(name) > 0) continue;
        is_steady = is_steady && before_[name]->kind == Kind::missing;
        if (before_[name]->kind != Kind::missing) entry_[name] = varying(name);
        continue;
      }
      Value& entry = entry_[name];
      value = owner_.without_nulls(value, end.path);
      const bool fits =
          can_carry(value) && value->length == entry->length && value->labels == entry->labels;
      if (value->has_lost_names || !have_same_names(value, entry)) {
        is_steady = is_steady && !has_any_names(entry);
        entry = with_names_lost(entry);
        carried_[name] = with_names_lost(carried_[name]);
      }
      if (fits && value->kind <= entry->kind && (value->dim == entry->dim || !entry->dim.empty())) {
        const Terms next = entry->is_stored() ? Terms{owner_.array_of(value)} : owner_.items(value);
        const Width width = entry->kind == Kind::real ? width_of(next) : Width::loose;
        if (width > widths_[name]) is_steady = false;
        widths_[name] = std::max(widths_[name], width);
        const Terms variables = carried_terms(carried_[name]);
        for (std::size_t i = 0; i < next.size(); ++i) set_next(variables[i], next[i]);
        dims_after_[name] = value->dim;
        continue;
      }
      is_steady = false;
      entry = !fits ? varying(name) : with(entry, [&, wider = value](ValueData& x) {
        x.kind = std::max(x.kind, wider->kind);
        if (x.dim.empty()) x.dim = wider->dim;
      });
    }
    if (!is_steady) fresh_.clear();
    return is_steady;
  }

  std::optional<Exit> carry_return(Exits returns) {
    if (returns.empty()) return std::nullopt;
    Exit exit = owner_.join(std::move(returns));
    exit.value = owner_.without_nulls(exit.value, exit.path);
    if (!can_carry(exit.value))
      owner_.refuse("A `return` inside a long loop must give numbers of one length.");
    const Term has_returned = add_variable(*loop_, ir_.mask(false));
    set_next(has_returned, exit.path);
    return Exit{has_returned, {}, carried_from_step(exit.value, exit.path)};
  }

  // Sets the variables after the loop. If only a `return` can end it, no path goes on from here, so
  // that the loop's own NULL isn't among the function's results.
  void leave(const std::optional<Exit>& returned, bool can_fall_out) {
    const Terms finals = values_after(*loop_);
    const auto after = [&](const Value& x) {
      if (!x->is_vector()) return x;
      const Terms terms = transformed(carried_terms(x), [&](Term element) {
        return item(finals, variable_in(element)->position);
      });
      // A table that a loop fills with constants may be wanted for sizes or subscripts.
      const bool is_table = x->is_stored() && loop_->has_fixed_steps() && is_known(terms[0]);
      return with_carried(x, is_table ? fold_elements(terms[0]) : terms);
    };

    Variables& variables = owner_.frame().variables;
    variables = before_;
    for (const auto& [name, value] : fresh_) variables[name] = after(value);
    for (const auto& [name, value] : carried_) variables[name] = after(value);
    for (const auto& [name, built] : loop_vectors_) variables[name] = built.vector->after_loop();
    for (const auto& [name, dim] : dims_after_) {
      if (carried_.count(name) > 0)
        variables[name] = with(variables[name], [shape = dim](ValueData& x) { x.dim = shape; });
    }
    // Keeps a loop that nothing reads, so that an endless one is still an error.
    if (loop_->is_unbounded)
      owner_.fail(item(finals, loop_->goes_on->position),
                  "The loop doesn't end within 10,000,000 steps.");
    if (!returned) return;
    owner_.branch(
        can_fall_out ? item(finals, returned->path->position) : ir_.mask(true),
        [&]() -> Value { owner_.jump(Jump::return_value, after(returned->value)); },
        [&] { return owner_.null_; });
  }

  Lowering& owner_;
  Ir& ir_;
  Term count_;
  Footprint footprint_;
  Step step_;
  const Stride* stride_;

  Scope* loop_ = nullptr;
  Variables before_;
  Variables entry_;    // what the assigned variables start as
  Variables carried_;  // those, as variables of the loop
  Variables fresh_;    // the ones that a step sets without reading
  std::map<std::string, std::vector<int>> dims_after_;
  std::map<std::string, Built> loop_vectors_;
  std::map<std::string, Width> widths_;
  std::map<std::string, const KernelArray*> arrays_;  // which need no carrying
};

void Lowering::roll(Term count, const Footprint& footprint, const Step& step,
                    const Stride* stride) {
  RolledLoop(*this, count, footprint, step, stride).run();
}

}  // namespace rcudaenv::compiler
