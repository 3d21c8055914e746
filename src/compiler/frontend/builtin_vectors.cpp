// Functions that make vectors and lists, or ask about their shape.
#include <rcudaenv/core/bits.h>

#include <algorithm>
#include <cmath>

#include "compiler/frontend/arrays.h"
#include "compiler/frontend/builtins.h"
#include "compiler/frontend/subscripts.h"
#include "compiler/interpret/interpret.h"
#include "compiler/ir/scopes.h"
#include "compiler/ir/sizes.h"
#include "compiler/ir/terms.h"
#include "compiler/passes/hoist.h"
#include "compiler/passes/prefixes.h"

namespace rcudaenv::compiler {
namespace {

using Work = Lowering::Work;

Value answer(const Call& call, bool is_so) {
  return make_scalar(call.ir.number(is_so ? 1 : 0), Kind::logical);
}

Value without_shape(const Value& x) {
  return with(x, [](ValueData& y) {
    y.dim.clear();
    y.extents.clear();
    y.is_array = false;
    y.names = y.column_names = nullptr;
  });
}

// Null unless some part has a name, and every part's length is known.
std::shared_ptr<const Strings> joined_names(const Arguments& parts) {
  const auto is_named = [](const Argument& part) {
    return !part.name.empty() || part.value->names;
  };
  if (std::none_of(parts.begin(), parts.end(), is_named)) return nullptr;
  Strings names;
  for (const auto& [name, x, missing] : parts) {
    if (!x->has_fixed_length()) return nullptr;
    for (int i = 0; i < x->size(); ++i) {
      const std::string own = x->names ? item(*x->names, i) : "";
      const bool is_numbered = own.empty() && !name.empty() && x->size() > 1;
      names.push_back(name + (name.empty() || own.empty() ? "" : ".") +
                      (is_numbered ? std::to_string(i + 1) : own));
    }
  }
  return std::make_shared<Strings>(names);
}

Value distinct(Value x) {
  x->elements->is_distinct = true;
  return x;
}

Value range(const Call& call) {
  Lowering& lowering = call.lowering;
  const Term from = fold_fully(lowering.scalar(call.numbers(0), "The start of a range"));
  const Term to = fold_fully(lowering.scalar(call.numbers(1), "The end of a range"));
  const Term span = apply(Op::magnitude, to - from);
  const bool is_exact = span.is(Op::to_real) || as_of_size(to - from).has_value();
  const Term length = lowering.count(span + (is_exact ? 1 : 1 + 1e-10));
  const bool is_whole = call[0]->kind != Kind::real || to_index(from)->type == Type::index;
  return distinct(make_view(length, is_whole ? Kind::integer : Kind::real,
                            [=](Term i) { return select(less(to, from), from - i, from + i); }));
}

Value as_function(Lowering& lowering, const Value& x) {
  const std::optional<std::string> name = constant_text(x);
  return name ? lowering.function_named(*name) : x;
}

// cumsum() and its kin, which start from `neutral`. Where the length varies there is nowhere to
// keep the results. A thread computes each from the start.
Value running(const Call& call) {
  Lowering& lowering = call.lowering;
  const Value x = call.numbers(1);
  const auto combine = [&lowering, function = call[0]](Term before, Term element) {
    return lowering.call(function, {{"", make_scalar(before)}, {"", make_scalar(element)}})->at(0);
  };
  if (!x->has_fixed_length() && lowering.effects == nullptr) {
    Term variable;
    lowering.fold_in_loop(x, {call[2]->at(0)}, [&](const Terms& state, Term element, Term) {
      variable = state[0];
      return Terms{combine(variable, element)};
    });
    const auto prefixes = std::make_shared<Prefixes>(call.ir.scope(variable->owner));
    return make_view(x->length, x->kind, [=](Term i) { return prefixes->after(variable, i + 1); });
  }
  if (!x->has_fixed_length()) {
    const auto up_to = [=, &lowering, neutral = call[2]->at(0)](Term last) {
      const Term count = select(at_most(0, last) & less(last, x->length), last + 1, 0);
      return lowering.fold(make_view(count, x->kind, [x](Term i) { return x->at(i); }), {neutral},
                           [&](const Terms& state, Term element, Term) {
                             return Terms{combine(state[0], element)};
                           })[0];
    };
    return lowering.generate(x->length, x->kind, up_to);
  }
  // A table of constants is cumulated here, and a thread would only repeat that.
  if (lowering.effects != nullptr && suits_memory(x) && x->size() > 256 &&
      !x->at(x->size() - 1).is_constant()) {
    Value kept;
    if (lowering.succeeds([&] { kept = cumulate_in_memory(lowering, x, call[2]->at(0), combine); }))
      return kept;
  }
  Terms items = lowering.items(x);
  for (std::size_t i = 1; i < items.size(); ++i) items[i] = combine(items[i - 1], items[i]);
  return with(make_vector(call.ir, items, x->kind), [&](ValueData& y) { y.names = x->names; });
}

// Whether each element of `x` gives a result like `first`, that takes a pass over a group's rows.
bool is_one_of_many_passes(const Value& x, Term first) {
  constexpr int few = 4;
  if (!first->ir->has_groups || !x->has_fixed_length() || x->size() <= few) return false;
  const Terms parts = all_terms({first});
  return std::any_of(parts.begin(), parts.end(), is_loop_result);
}

// f(1) + ... + f(n) in a loop, however few they are.
Value sum_in_loop(const Call& call) {
  Lowering& lowering = call.lowering;
  const Term n = lowering.count(lowering.scalar(call.numbers(0), "A length"));
  const Value numbers = make_view(n, Kind::integer, [](Term i) { return i + 1; });
  return make_scalar(
      lowering.fold_in_loop(numbers, {number(n, 0)}, [&](const Terms& sum, Term i, Term) {
        const Value term = lowering.call(call[1], {{"", make_scalar(i, Kind::integer)}});
        return Terms{sum[0] + lowering.scalar(term, "Each term")};
      })[0]);
}

// A table that one of the package's functions makes in R, from numbers that are known now.
Value computed_in_r(const Call& call) {
  std::vector<double> arguments;
  for (const Argument& x : call.dots)
    arguments.push_back(call.lowering.constant(x.value, "`" + x.name + "`"));
  Environment& library = *call.lowering.frame().home->environment;
  return call.lowering.from_object(
      *library.compute(constant_text(call[0]).value_or(""), arguments));
}

// R's sapply(), for a function whose results all have one length.
Value apply_to_each(const Call& call) {
  Lowering& lowering = call.lowering;
  const Value& x = call[0];
  const Value function = as_function(lowering, call[1]);
  const auto apply_to = [&lowering, function, more = call.dots](const Value& element) {
    Arguments arguments = {{"", element}};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return lowering.without_nulls(lowering.numeric(lowering.call(function, arguments)),
                                  lowering.ir.mask(true));
  };
  const auto element = [x](Term i) { return like(make_scalar(x->at(i)), x); };
  if (x->kind != Kind::list && !x->is_vector()) lowering.numeric(x);

  // Where the length varies, even the first element may not exist.
  Value first;
  const auto try_first = [&] {
    return first = apply_to(x->kind == Kind::list ? x->fields[0] : element(call.ir.number(0)));
  };
  lowering.branch(less(call.ir.number(0), x->length), try_first, [&] { return lowering.null(); });
  if (!first) return make_vector(call.ir, {}, Kind::real);

  if (first->is_scalar() && x->kind != Kind::list &&
      (is_one_of_many_passes(x, first->at(0)) || !lowering.is_unrolled(x))) {
    const auto generator = [=, &lowering](Term i) {
      return lowering.scalar(apply_to(element(i)), "Each result");
    };
    return with(lowering.generate_lazily(x->length, Kind::real, generator, Work::runs_code),
                [&](ValueData& y) { y.names = x->names; });
  }
  if (!x->has_fixed_length())
    lowering.refuse("Over a range whose length varies, each result must be one number.");
  Arguments results = {{"", without_shape(first)}};
  for (int i = 1; i < x->size(); ++i) {
    const Value result =
        apply_to(x->kind == Kind::list ? item(x->fields, i) : element(call.ir.number(i)));
    if (result->length != first->length) lowering.refuse("The results must all have one length.");
    results.push_back({"", without_shape(result)});
  }
  return with(concatenate(lowering, results), [&](ValueData& y) {
    if (first->is_scalar()) y.names = x->names;
    if (!first->is_scalar() && first->has_fixed_length()) y.dim = {first->size(), x->size()};
  });
}

Value elementwise(const Call& call) {
  std::vector<Value> args;
  for (const Argument& argument : call.dots) args.push_back(call.lowering.numeric(argument.value));
  const auto apply_to = [&lowering = call.lowering, function = call[0],
                         dots = call.dots](const Terms& x) {
    Arguments arguments;
    for (std::size_t i = 0; i < x.size(); ++i)
      arguments.push_back({dots[i].name, make_scalar(x[i], dots[i].value->kind)});
    return lowering.scalar(lowering.call(function, arguments), "The result");
  };
  return call.lowering.map(args, Kind::real, apply_to, Work::runs_code);
}

// x[i] for the positions i that `f` gives for 1:n, without the checks of a subscript.
Value rearrange(const Call& call) {
  Lowering& lowering = call.lowering;
  const Value x = call[0]->is_vector() ? call[0] : call.numbers(0);
  const Term length = lowering.count(lowering.scalar(call.numbers(1), "A length"));
  const auto position = [&lowering, function = call[2]](Term i) {
    return lowering.call(function, {{"", make_scalar(i + 1)}})->at(0) - 1;
  };
  const auto element = [=](Term i) { return x->at(position(i)); };
  const Value result = with(
      like(lowering.generate(length, x->kind, element, Work::runs_code), x), [&](ValueData& y) {
        y.names = names_at(lowering, x, make_view(length, Kind::integer, position));
      });
  return x->is_listed() && result->has_fixed_length() && result->size() <= x->size()
             ? lowering.listed(result)
             : result;
}

// In a kernel, it keeps arithmetic with floats in doubles. The library only means a change of kind.
Value as_double(Lowering& lowering, const Value& x) {
  const Width least = lowering.is_in_library() ? Width::narrow : Width::loose;
  return lowering.map({x}, Kind::real, [=](const Terms& y) {
    return y[0]->width >= least && y[0]->width < Width::wide ? apply(Op::to_double, y[0]) : y[0];
  });
}

Builtin conversion(const char* name, Kind kind, Term (*convert)(Term)) {
  return {name, "x", [=](const Call& call) {
            const bool parses = call[0]->kind == Kind::text && kind != Kind::logical;
            const Value given = parses ? parse_numbers(call.lowering, call[0]) : call[0];
            const Value x = without_shape(given->has_labels() && given->kind != Kind::text
                                              ? given
                                              : call.lowering.numeric(given));
            if (x->kind > kind && x->is_numeric())
              return call.lowering.map({x}, kind, [=](const Terms& y) { return convert(y[0]); });
            if (kind == Kind::logical) call.lowering.numeric(x);
            if (kind == Kind::real && x->is_numeric() && call.ir.is_for_threads)
              return as_double(call.lowering, x);
            return with(x, [&](ValueData& y) {
              y.kind = kind;
              y.labels = nullptr;
            });
          }};
}

Term to_integer(Term x) {
  return select(less(apply(Op::magnitude, x), 0x1p31), apply(Op::trunc, x), na_real());
}

Terms shape_of(const Value& x) { return x->is_array ? Terms{x->length} : extents_of(x); }

// The library takes an array of one dimension for a vector.
Value dimensions(const Call& call) {
  const Terms extents = call.lowering.is_in_library() ? extents_of(call[0]) : shape_of(call[0]);
  return make_vector(call.ir, extents, extents.empty() ? Kind::null : Kind::integer);
}

template <std::size_t Axis>
Value extent(const Call& call) {
  const Terms extents = shape_of(call[0]);
  if (extents.empty()) {  // no error, since a function may test for NULL
    if (call.lowering.why_empty.empty() && !call.lowering.is_in_library())
      call.lowering.why_empty = note_on_row(call[0]);
    return call.lowering.null();
  }
  return make_scalar(Axis < extents.size() ? extents[Axis] : call.ir.number(na_real()),
                     Kind::integer);
}

// Like `[`, it keeps a dimension that is 1 only in some groups.
Value drop(const Call& call) {
  Terms extents = extents_of(call[0]);
  if (extents.empty() || !call[0]->is_vector()) return call[0];
  extents.erase(std::remove(extents.begin(), extents.end(), call.ir.number(1)), extents.end());
  return with_extents(without_shape(call[0]), extents.size() > 1 ? extents : Terms());
}

// Only a group's matrices may vary in size.
Value set_dimensions(const Call& call) {
  Lowering& lowering = call.lowering;
  const Value x = without_shape(call.numbers(0));
  const bool may_vary = call.ir.has_groups;
  Terms extents;
  Term size = call.ir.number(1);
  for (const Term given : lowering.items(call.numbers(1))) {
    Term extent = lowering.count(given);
    if (!may_vary)
      extent = number(extent, lowering.constant(make_scalar(extent), "The size of a matrix"));
    extents.push_back(extent);
    size = size * extent;
  }
  if (extents.empty() || x->length == size) return with_extents(x, extents);
  const char* problem = "The dimensions don't match the length.";
  if (x->has_fixed_length() && size.is_constant()) lowering.refuse(problem);
  if (!may_vary) lowering.refuse("It needs a vector whose length doesn't depend on the data.");
  lowering.fail(~equal(x->length, size), problem);
  return with_extents(make_view(size, x->kind, [x](Term i) { return x->at(i); }), extents);
}

Value make_list(const Call& call) {
  ValueData list{Kind::list, call.ir.number(count_of(call.dots))};
  Strings names;
  for (const auto& [name, value, missing] : call.dots) {
    names.push_back(name);
    list.fields.push_back(value);
  }
  list.names = std::make_shared<Strings>(names);
  return make_value(std::move(list));
}

}  // namespace

Value concatenate(Lowering& lowering, const Arguments& parts) {
  Ir& ir = lowering.ir;
  const bool is_text = !parts.empty() && parts[0].value->kind == Kind::text;
  Value model = is_text ? parts[0].value : lowering.null();
  Term length = ir.number(0);
  bool is_listed = true;
  for (const auto& [name, x, missing] : parts) {
    if (is_text && x->kind == Kind::text) {
      model = with(model, [&, other = x](ValueData& y) { y.labels = all_labels(model, other); });
    } else if (is_text) {
      lowering.refuse("Text can be joined only to text.");
    } else if (lowering.numeric(x)->kind > model->kind) {
      model = x;
    }
    length = accumulate(length, x->length);
    is_listed = is_listed && lowering.is_unrolled(x);
  }

  std::vector<Value> values;
  for (const Argument& part : parts)
    values.push_back(is_text ? recode(lowering, part.value, model->labels, 0) : part.value);
  Terms items;
  for (const Value& x : is_listed ? values : std::vector<Value>()) {
    const Terms more = lowering.items(x);
    items.insert(items.end(), more.begin(), more.end());
  }
  const Value joined =
      is_listed ? make_vector(ir, items, model->kind)
                : make_view(length, model->kind, [values](Term i) {
                    Term element;
                    Term start = number(i, 0);
                    for (const Value& x : values) {
                      const Term is_before = less(i, start);
                      start = accumulate(start, x->length);
                      if (is_before.equals(1) || (element.exists() && x->length.equals(0)))
                        continue;
                      if (i.is_constant() && less(i, start).equals(0) && &x != &values.back())
                        continue;
                      const Term own = x->at(i - (start - x->length));
                      element = element.exists() ? select(is_before, element, own) : own;
                    }
                    return element.exists() ? element : number(i, na_real());
                  });
  return with(like(joined, model), [&](ValueData& y) { y.names = joined_names(parts); });
}

Builtins vector_builtins() {
  using C = const Call&;
  return {
      {"c", "...", [](C call) { return concatenate(call.lowering, call.dots); }},
      {"list", "...", make_list},
      {":", "from, to", range},
      {"seq_len", "length.out",
       [](C call) {
         return distinct(
             make_view(call.lowering.count(call.lowering.scalar(call.numbers(0), "A length")),
                       Kind::integer, [](Term i) { return i + 1; }));
       }},
      {"sapply", "X, FUN, ...", apply_to_each},
      {"elementwise", "f, ...", elementwise},
      {"sum_in_loop", "n, f", sum_in_loop},
      {"computed_in_r", "what, ...", computed_in_r},
      {"running", "f, x, neutral", running},
      {"as_function", "f", [](C call) { return as_function(call.lowering, call[0]); }},
      {"rearrange", "x, n, f", rearrange},

      by_reference({"length", "x",
                    [](C call) {
                      return make_scalar(
                          call[0]->length.exists() ? call[0]->length : call.ir.number(1),
                          Kind::integer);
                    }}),
      by_reference({"dim", "x", dimensions}),
      by_reference({"nrow", "x", extent<0>}),
      by_reference({"ncol", "x", extent<1>}),
      {"drop", "x", drop},
      {"dim<-", "x, value", set_dimensions},
      {"is.null", "x", [](C call) { return answer(call, call[0]->kind == Kind::null); }},
      {"is.double", "x", [](C call) { return answer(call, call[0]->kind == Kind::real); }},
      {"unname", "obj",
       [](C call) { return with(call[0], [](ValueData& x) { x.names = nullptr; }); }},
      {"as.vector", "x", [](C call) { return without_shape(call.numbers(0)); }},
      {"as_integers", "x",
       [](C call) {
         return call.lowering.map({call.numbers(0)}, Kind::integer,
                                  [](const Terms& x) { return to_integer(x[0]); });
       }},
      conversion("as.numeric", Kind::real, nullptr),
      conversion("as.integer", Kind::integer, to_integer),
      conversion("as.logical", Kind::logical,
                 [](Term x) { return logical(is_true(x), is_missing(x)); }),
  };
}

}  // namespace rcudaenv::compiler
