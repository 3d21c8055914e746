// The built-ins that take their arguments unevaluated: control flow, assignment and their kin.
#include <rcudaenv/core/bits.h>

#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/core/labels.h"
#include "compiler/frontend/core/times.h"

namespace rcudaenv::compiler {
namespace {

using Jump = Lowering::Jump;

constexpr std::size_t max_cases = 1000;

const Expr& operand(const Lowering& lowering, const Expr& call, std::size_t i) {
  if (i >= call.args.size() || !call.args[i].expr) lowering.refuse("An argument is missing.");
  return *call.args[i].expr;
}

Lowering::Code later(Lowering& lowering, const Expr& expr) {
  return [&] { return lowering.evaluate(expr); };
}

// Evaluates the defaults of the arguments that `call` may assign, so that its paths can be merged.
void prepare_branches(Lowering& lowering, const Expr& call) {
  if (!lowering.frame().missing.empty()) lowering.force_promises(footprint_of(call).assigned);
}

Value block(Lowering& lowering, const Expr& call) {
  Value value = lowering.null();
  for (std::size_t i = 0; i < call.args.size(); ++i)
    value = lowering.evaluate(operand(lowering, call, i));
  return value;
}

Value assignment(Lowering& lowering, const Expr& call) {
  const Expr& target = operand(lowering, call, 0);
  return lowering.assign(target,
                         lowering.evaluate_for_use(operand(lowering, call, 1), target.name));
}

Value if_else(Lowering& lowering, const Expr& call) {
  const Term condition = lowering.condition(lowering.evaluate(operand(lowering, call, 0)));
  if (!condition.is_constant()) prepare_branches(lowering, call);
  return lowering.branch(condition, later(lowering, operand(lowering, call, 1)), [&] {
    return call.args.size() > 2 ? lowering.evaluate(operand(lowering, call, 2)) : lowering.null();
  });
}

Value for_loop(Lowering& lowering, const Expr& call) {
  Value sequence = lowering.dereference(lowering.evaluate(operand(lowering, call, 1)));
  if (sequence->has_labels()) sequence = with(sequence, [](ValueData& x) { x.kind = Kind::text; });
  lowering.dialect.watch_sequence(sequence, call.origin);
  lowering.for_loop(operand(lowering, call, 0).name, sequence, operand(lowering, call, 2));
  return lowering.null();
}

Value while_loop(Lowering& lowering, const Expr& call) {
  lowering.while_loop(&operand(lowering, call, 0), operand(lowering, call, 1));
  return lowering.null();
}

Value repeat_loop(Lowering& lowering, const Expr& call) {
  lowering.while_loop(nullptr, operand(lowering, call, 0));
  return lowering.null();
}

Value return_value(Lowering& lowering, const Expr& call) {
  if (call.args.size() > 1) lowering.refuse("`return()` takes one value.");
  lowering.jump(Jump::return_value, block(lowering, call));
}

template <bool IsAnd>
Value short_circuit(Lowering& lowering, const Expr& call) {
  const auto side = [&](std::size_t i) {
    return lowering.scalar(lowering.numeric(lowering.evaluate(operand(lowering, call, i))),
                           "Each side");
  };
  const Term left = side(0);
  const Term is_decided = IsAnd ? is_false(left) : is_true(left);
  if (!is_decided.is_constant()) prepare_branches(lowering, call);
  Term right = number(left, IsAnd ? 0 : 1);
  lowering.unless(is_decided, [&] { right = side(1); });
  return make_scalar(IsAnd ? logical_and(left, right) : logical_or(left, right), Kind::logical);
}

Value ifelse(Lowering& lowering, const Expr& call) {
  const std::vector<const Expr*> args = match_code(lowering, {"test", "yes", "no"}, call);
  const auto evaluate = [&](std::size_t formal) {
    if (args[formal] == nullptr) lowering.refuse("An argument is missing.");
    Value x = lowering.dereference(lowering.evaluate(*args[formal]));
    check_has_unit(lowering, x);
    return x;
  };

  const Value test = lowering.numeric(evaluate(0));
  const Term missing = lowering.ir.number(na_real());
  if (test->is_scalar()) {
    const auto first_of = [&](std::size_t formal) {
      const Value x = evaluate(formal);
      if (x->kind != Kind::text && x->is_vector())
        return make_scalar(x->at(0), x->is_numeric() ? x->kind : Kind::integer);
      return like(make_scalar((x->is_vector() ? x : lowering.numeric(x))->at(0)), x);
    };
    prepare_branches(lowering, call);
    const Term x = test->at(0);
    Value chosen;
    lowering.branch(
        is_missing(x), [&] { return lowering.null(); },
        [&] {
          return chosen = lowering.branch(
                     is_true(x), [&] { return first_of(1); }, [&] { return first_of(2); });
        });
    if (!chosen || !chosen->is_vector())
      return chosen ? chosen : make_scalar(missing, Kind::logical);
    return with_sample_shape(
        like(make_scalar(select(is_missing(x), missing, chosen->at(0))), chosen),
        test->sample_shape);
  }

  const Value yes = lowering.numeric(evaluate(1));
  const Value no = lowering.numeric(evaluate(2));
  const Value result = lowering.generate(test->length, std::max(yes->kind, no->kind), [=](Term i) {
    const auto recycled = [&](const Value& x) { return x->recycled_at(i, test->length); };
    return select(is_missing(test->at(i)), missing,
                  select(is_true(test->at(i)), recycled(yes), recycled(no)));
  });
  return with(result, [&](ValueData& x) {
    x.dim = test->dim;
    x.extents = test->extents;
    x.names = test->names;
    x.sample_shape = wider(test->sample_shape, wider(yes->sample_shape, no->sample_shape));
  });
}

// The cases from `first` on. On text, a case with no code falls through, and one with no name is
// the default.
Value switch_cases(Lowering& lowering, const Expr& call, const Value& key, std::size_t first) {
  if (first >= call.args.size()) {
    for (std::size_t i = 1; key->kind == Kind::text && i < call.args.size(); ++i) {
      if (call.args[i].name.empty()) return lowering.evaluate(operand(lowering, call, i));
    }
    return lowering.null();
  }
  const Term x = lowering.scalar(key, "The value to switch on");
  Term is_chosen = equal(apply(Op::trunc, x), static_cast<double>(first));
  std::size_t code = first;
  if (key->kind == Kind::text) {
    const std::string& name = call.args[first].name;
    if (name.empty()) return switch_cases(lowering, call, key, first + 1);
    is_chosen = equal(recode(lowering, key, std::make_shared<Strings>(Strings{name}), 0)->at(0), 1);
    while (code + 1 < call.args.size() && !call.args[code].expr) ++code;
  }
  return lowering.branch(is_chosen, later(lowering, operand(lowering, call, code)),
                         [&] { return switch_cases(lowering, call, key, first + 1); });
}

Value switch_on(Lowering& lowering, const Expr& call) {
  const Value key = lowering.evaluate(operand(lowering, call, 0));
  if (call.args.size() > max_cases + 1) lowering.refuse_size("A `switch()` has over 1,000 cases.");
  prepare_branches(lowering, call);
  if (key->kind != Kind::text)
    lowering.fail(is_missing(lowering.scalar(key, "The value to switch on")), "It is NA.", {},
                  true);
  return switch_cases(lowering, call, key, 1);
}

// Parts of the message that aren't literal text become "...". The error quotes the whole call.
Value stop(Lowering& lowering, const Expr& call) {
  std::string message;
  for (const NamedExpr& part : call.args) {
    if (part.name.empty() && part.expr)
      message += part.expr->constant && !part.expr->name.empty() ? part.expr->name : "...";
  }
  lowering.stop(message.empty() ? "The function stopped." : message);
}

// A condition's name is its message. Each is evaluated only where those before it hold.
Value stop_if_not(Lowering& lowering, const Expr& call) {
  for (const NamedExpr& arg : call.args) {
    if (is_one_of(arg.name, {"exprs", "exprObject", "local"}))
      lowering.refuse("`" + arg.name + "` isn't supported inside a kernel.");
    for (const Argument& condition : lowering.evaluate_arguments({arg})) {
      if (!condition.value) lowering.refuse("An argument is missing.");
      const Term all = lowering.fold(
          lowering.numeric(condition.value), {lowering.ir.number(1)},
          [](const Terms& state, Term x, Term) { return Terms{logical_and(state[0], x)}; })[0];
      const std::string problem = arg.name.empty() ? "A condition is not TRUE." : arg.name;
      if (all.equals(0)) lowering.stop(problem);
      lowering.fail(is_missing(all), "A condition is NA.", {}, true);
      lowering.raise(~is_true(all), problem);
    }
  }
  return lowering.null();
}

Value remove_variables(Lowering& lowering, const Expr& call) {
  for (const NamedExpr& arg : call.args) {
    if (!arg.name.empty() || !arg.expr || arg.expr->form == Expr::Form::call)
      lowering.refuse("It takes only the names of variables inside a kernel.");
    lowering.frame().variables.erase(arg.expr->name);
  }
  return lowering.null();
}

// An error in a kernel can't be caught, so these give the value of their code, or that error.
Value try_code(Lowering& lowering, const Expr& call) {
  const Expr* code = match_code(lowering, {"expr", "silent"}, call)[0];
  if (code == nullptr) lowering.refuse("An argument is missing.");
  return lowering.evaluate(*code);
}

Value try_catch(Lowering& lowering, const Expr& call) {
  for (const NamedExpr& arg : call.args) {
    if (!is_one_of(arg.name, {"", "expr", "error"}))
      lowering.refuse("`" + arg.name + "` isn't supported inside a kernel.");
  }
  const Expr* code = match_code(lowering, {"expr", "error"}, call)[0];
  if (code == nullptr) lowering.refuse("An argument is missing.");
  return lowering.evaluate(*code);
}

// A kernel has no way to give a warning or a message.
Value stay_silent(Lowering& lowering, const Expr& /*call*/) { return lowering.null(); }

Value missing(Lowering& lowering, const Expr& call) {
  const bool is_missing = lowering.frame().missing.count(operand(lowering, call, 0).name) > 0;
  return make_scalar(lowering.ir.number(is_missing ? 1 : 0), Kind::logical);
}

Value field(Lowering& lowering, const Expr& call) {
  const Value list = lowering.evaluate(operand(lowering, call, 0));
  const std::string& name = operand(lowering, call, 1).name;
  if (list->kind == Kind::unusable) lowering.refuse(list->problem);
  if (list->kind != Kind::list) lowering.refuse("`$` needs a list, not " + describe(list) + ".");
  std::vector<Value> partial;
  for (std::size_t i = 0; list->names && i < list->fields.size(); ++i) {
    if ((*list->names)[i] == name) return list->fields[i];
    if ((*list->names)[i].rfind(name, 0) == 0) partial.push_back(list->fields[i]);
  }
  return partial.size() == 1 ? partial[0] : lowering.null();
}

Value exported(Lowering& lowering, const Expr& call) {
  const std::string& package = operand(lowering, call, 0).name;
  const std::string& name = operand(lowering, call, 1).name;
  const Object* object = lowering.frame().closure->environment->find_exported(package, name);
  if (object == nullptr)
    lowering.refuse("The package " + package + " isn't installed, or has no `" + name + "`.");
  return lowering.from_object(*object);
}

// A quick form that gives a constant saves nothing, so the exact form is used for it.
Value quick_or_exact(Lowering& lowering, const Expr& call) {
  if (lowering.is_quick()) {
    Value quick = lowering.evaluate(operand(lowering, call, 0));
    if (!quick->is_vector()) return quick;
    if (!quick->is_scalar() || !quick->at(0).is_constant()) {
      return lowering.map({quick}, quick->kind,
                          [](const Terms& x) { return apply(Op::quick, x[0]); });
    }
  }
  return lowering.evaluate(operand(lowering, call, 1));
}

}  // namespace

std::vector<const Expr*> match_code(const Lowering& lowering, const Strings& formals,
                                    const Expr& call) {
  Arguments names;
  for (const NamedExpr& arg : call.args) names.push_back({arg.name, nullptr});
  const std::vector<std::size_t> matches = match_arguments(lowering, formals, names);
  std::vector<const Expr*> code(formals.size());
  for (std::size_t i = 0; i < matches.size(); ++i) code[matches[i]] = call.args[i].expr.get();
  return code;
}

Builtins form_builtins() {
  return {
      form("{", block),
      form("(", block),
      form("<-", assignment),
      form("=", assignment),
      form("if", if_else),
      form("for", for_loop),
      form("while", while_loop),
      form("repeat", repeat_loop),
      form("break",
           [](Lowering& lowering, const Expr&) -> Value { lowering.jump(Jump::break_loop); }),
      form("next",
           [](Lowering& lowering, const Expr&) -> Value { lowering.jump(Jump::next_step); }),
      form("return", return_value),
      form("&&", short_circuit<true>),
      form("||", short_circuit<false>),
      form("ifelse", ifelse),
      form("switch", switch_on),
      form("stop", stop),
      form("stopifnot", stop_if_not),
      form("warning", stay_silent),
      form("message", stay_silent),
      form("try", try_code),
      form("tryCatch", try_catch),
      form("rm", remove_variables),
      form("missing", missing),
      form("$", field),
      form("::", exported),
      form("quick_or_exact", quick_or_exact),
      {"outlined", "f, ..., pullback?",
       [](const Call& call) { return call.lowering.call_outlined(call[0], call.dots, call[1]); }},
      {"refuse", "text",
       [](const Call& call) -> Value {
         call.lowering.refuse(constant_text(call[0]).value_or(""));
       }},
  };
}

}  // namespace rcudaenv::compiler
