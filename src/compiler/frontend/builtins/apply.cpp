// sapply(), lapply() and mapply(), which call a function on each element.
#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/builtins/lists.h"
#include "compiler/ir/scopes.h"

namespace rcudaenv::compiler {
namespace {

// Up to this length, the result of lapply() is a true list, however far vectors are unrolled.
constexpr int max_always_listed = 32;

// The calls of one function on the elements of some vectors or lists.
class Calls {
 public:
  Calls(Lowering& lowering, const Value& function, Arguments varying, Arguments fixed)
      : lowering_(lowering),
        function_(as_function(lowering, function)),
        varying_(std::move(varying)),
        fixed_(std::move(fixed)),
        length_(lowering.ir.number(0)) {
    for (const Argument& x : varying_) {
      if (x.value->kind != Kind::list && !x.value->is_vector()) lowering.numeric(x.value);
      const Term own = x.value->length;
      length_ =
          length_.equals(0) || length_ == own ? own : select(less(length_, own), own, length_);
    }
    for (const Argument& x : varying_) {
      if (x.value->length == length_) continue;
      if (x.value->kind == Kind::list && !length_.is_constant())
        lowering.refuse("A list can't go with a vector whose length varies.");
      const Term is_alone_empty = equal(x.value->length, 0) & ~equal(length_, 0);
      if (is_alone_empty.equals(1)) lowering.refuse("An empty argument can't go with others.");
      lowering.fail(is_alone_empty, "An empty argument can't go with others.");
    }
  }

  // With `names_by_text`, text that has no names names the results itself.
  Value results(bool simplifies, bool is_named, bool names_by_text) const {
    // Where the length varies, even the first element may not exist.
    Value first;
    lowering_.branch(
        less(number(length_, 0), length_), [&] { return first = result(number(length_, 0)); },
        [&] { return lowering_.null(); });
    if (!first)
      return simplifies ? make_vector(lowering_.ir, {}, Kind::real) : make_list(lowering_.ir, {});

    const SharedStrings names = is_named ? result_names(names_by_text) : nullptr;
    if (simplifies ? suits_loop(first) : suits_loop_as_list(first, names))
      return with_names(in_loop(first), names);
    if (!length_.is_constant())
      lowering_.refuse("Over a range whose length varies, each result must be one number.");
    Arguments all;
    for (int i = 0; i < length_->number; ++i)
      all.push_back({names ? item(*names, i) : "", i == 0 ? first : result(number(length_, i))});
    return simplifies ? simplified(all) : make_list(lowering_.ir, all);
  }

 private:
  Value result(Term i) const {
    Arguments arguments;
    for (const Argument& x : varying_) {
      const Term own = x.value->length;
      arguments.push_back({x.name, element_of(x.value, own == length_ ? i : remainder(i, own))});
    }
    append(arguments, fixed_);
    return lowering_.call(function_, arguments);
  }

  Value of_fixed_length(const Value& x) const {
    return lowering_.without_nulls(x, lowering_.ir.mask(true));
  }

  SharedStrings result_names(bool names_by_text) const {
    const Value& x = varying_[0].value;
    if (x->length != length_) return nullptr;
    if (has_names(x)) return x->names;
    if (!names_by_text || x->kind != Kind::text || !is_known(lowering_, x)) return nullptr;
    Strings names;
    for (const Argument& text : elements_of(lowering_, x))
      names.push_back(constant_text(text.value).value_or("NA"));
    return std::make_shared<Strings>(names);
  }

  bool reads_list() const {
    return any_of(varying_, [](const Argument& x) { return x.value->kind == Kind::list; });
  }

  // Whether there are more than a few results, and the `first` takes a pass over a group's rows.
  // Such passes go in a loop, so that they are compiled once.
  bool is_one_of_many_passes(Term first) const {
    constexpr int few = 4;
    if (!first->ir->has_groups() || !length_.is_constant() || length_->number <= few) return false;
    const Terms parts = all_terms({first});
    return any_of(parts, is_loop_result);
  }

  bool suits_loop(const Value& first) const {
    if (reads_list() || !is_one_number(first)) return false;
    return is_one_of_many_passes(first->at(0)) || !lowering_.unrolls_code_for(length_) ||
           any_of(varying_, [&](const Argument& x) { return !lowering_.is_unrolled(x.value); });
  }

  // The vector of the results then stands for their list (lists.h).
  bool suits_loop_as_list(const Value& first, const SharedStrings& names) const {
    const bool is_long = !length_.is_constant() || length_->number > max_always_listed;
    return is_long && !names && !reads_list() && is_one_number(first);
  }

  bool is_one_number(const Value& first) const {
    if (!first->is_numeric() || first->has_fixed_length())
      return first->is_numeric() && first->is_scalar();
    bool is_so = false;
    lowering_.unless(equal(length_, 0), [&] { is_so = of_fixed_length(first)->is_scalar(); });
    return is_so;
  }

  // The results may be of a wider kind than the `first`.
  Kind widest_kind(const Value& first) const {
    Kind kind = first->kind;
    const auto step = [&](const Terms& state, Term i, Term) {
      kind = std::max(kind, lowering_.numeric(result(i))->kind);
      return state;
    };
    const Value positions = make_view(length_, Kind::integer, [](Term i) { return i; });
    if (kind != Kind::real)
      lowering_.rehearse([&] { lowering_.fold_in_loop(positions, {}, step); });
    return kind;
  }

  Value in_loop(const Value& first) const {
    const auto generator = [calls = *this](Term i) {
      const Value x = calls.of_fixed_length(calls.lowering_.numeric(calls.result(i)));
      return calls.lowering_.scalar(x, "Each result");
    };
    return lowering_.generate_lazily(length_, widest_kind(first), generator,
                                     Lowering::Work::runs_code);
  }

  // A vector or a matrix if the results have one length, and otherwise their list.
  Value simplified(Arguments all) const {
    for (Argument& x : all) x.value = of_fixed_length(x.value);
    const Value first = all[0].value;
    for (const Argument& x : all) {
      if (x.value->kind == Kind::function) return make_list(lowering_.ir, all);
      if (x.value->kind != Kind::text) lowering_.numeric(x.value);
      if (x.value->length == first->length) continue;
      if (!x.value->has_fixed_length() || !first->has_fixed_length())
        lowering_.refuse("The results must all have one length.");
      return make_list(lowering_.ir, all);
    }
    Value joined = concatenate(lowering_, all);
    if (first->is_scalar()) return joined;
    return with(without_shape(joined), [&](ValueData& y) {
      if (first->has_fixed_length()) y.dim = {first->size(), count_of(all)};
    });
  }

  Lowering& lowering_;
  Value function_;
  Arguments varying_;
  Arguments fixed_;
  Term length_;
};

bool simplifies(Lowering& lowering, const Value& option) {
  if (option && option->kind == Kind::text)
    lowering.refuse("The results can't be simplified to an array inside a kernel.");
  return lowering.flag(option, "`simplify`", true);
}

Value lapply(const Call& call) {
  return Calls(call.lowering, call[1], {{"", call[0]}}, call.dots).results(false, true, false);
}

Value sapply(const Call& call) {
  Lowering& lowering = call.lowering;
  return Calls(lowering, call[1], {{"", call[0]}}, call.dots)
      .results(simplifies(lowering, call[2]), true, lowering.flag(call[3], "`USE.NAMES`", true));
}

Value mapply(const Call& call) {
  Lowering& lowering = call.lowering;
  const bool uses_names = lowering.flag(call[3], "`USE.NAMES`", true);
  return Calls(lowering, call[0], call.dots, call[1] ? elements_of(lowering, call[1]) : Arguments())
      .results(simplifies(lowering, call[2]), uses_names, uses_names);
}

}  // namespace

Builtins apply_builtins() {
  return {
      {"lapply", "X, FUN, ...", lapply},
      {"sapply", "X, FUN, ..., simplify?, USE.NAMES?", sapply},
      {"mapply", "FUN, ..., MoreArgs?, SIMPLIFY?, USE.NAMES?", mapply},
  };
}

}  // namespace rcudaenv::compiler
