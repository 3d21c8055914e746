#include "compiler/frontend/programs/threads.h"

#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/core/arrays.h"

namespace rcudaenv::compiler {
namespace {

constexpr int max_local_elements = (1 << 16) / 8;  // the 64 kB that a thread can have

Policy thread_policy(const BuiltinTable& builtins, bool has_checks) {
  Policy policy{builtins};
  policy.has_effects = true;
  policy.has_checks = has_checks;
  return policy;
}

KernelArray& add_local_array(Lowering& lowering, const std::string& name, Term length) {
  Effects& effects = lowering.effects;
  effects.log.local_elements += static_cast<int>(length->number);
  if (effects.log.local_elements > max_local_elements && length->number > 1024)
    lowering.refuse("The long vectors that it keeps take over 64 kB in each thread.");
  auto& arrays = effects.body.arrays;
  KernelArray& array =
      arrays.emplace_back(KernelArray{count_of(arrays), name, ElementType::float64, length});
  array.owner = &lowering.frame();
  return array;
}

// Whether `x` is better kept in a thread's memory than in its registers.
bool suits_memory(const Value& x) {
  const bool is_plain = x->is_numeric() && x->array() == nullptr && !x->is_choice_of_arrays &&
                        !x->names && !x->is_assigned.exists();
  return is_plain && x->has_fixed_length() && x->size() > 32 && x->size() <= max_local_elements;
}

Value copy_to_memory(Lowering& lowering, const std::string& name, const Value& x, Kind kind) {
  KernelArray& array = add_local_array(lowering, name, x->length);
  Value copy = refer_to(lowering, array, kind, extents_of(x));
  if (!x->is_listed()) store_elements(lowering, copy, {}, x);
  for (int i = 0; x->is_listed() && i < x->size(); ++i)
    write(lowering, Op::store, array, lowering.ir.index(i), x->at(i));
  return copy;
}

}  // namespace

ThreadDialect::ThreadDialect(Ir& ir, const BuiltinTable& builtins, bool has_checks)
    : Dialect(thread_policy(builtins, has_checks)) {
  ir.is_for_threads = true;
}

// An operation is in float32 if its operands came from arrays of floats (see Width).
Dialect::Formula ThreadDialect::in_precision(const Formula& operation) const {
  return [operation](Terms x) {
    if (width_of(x) != Width::narrow) return operation(x);
    std::transform(x.begin(), x.end(), x.begin(), rounded_to_float);
    const Term y = operation(x);
    return y->width == Width::narrow ? rounded_to_float(y) : y;
  };
}

// The long vectors that the loop assigns into go to memory, if that gives R's answer, and are
// values again afterwards. A local array would be copied wherever a branch has a loop that changes
// it.
void ThreadDialect::around_loop(Lowering& lowering, const Footprint& footprint,
                                const std::function<void()>& loop) {
  if (lowering.is_outlined()) return loop();
  Variables vectors;
  for (const auto& [name, symbols] : footprint.subscripts) {
    if (const Value x = lowering.find(name); x && suits_memory(x)) vectors[name] = x;
  }
  const auto succeeds_as = [&](Kind least) {
    return lowering.succeeds([&] {
      Variables& variables = lowering.frame().variables;
      for (const auto& [name, x] : vectors)
        variables[name] = copy_to_memory(lowering, name, x, std::max(x->kind, least));
      loop();
      for (const auto& [name, x] : vectors) variables[name] = lowering.dereference(variables[name]);
    });
  };
  const auto is_real = [](const auto& entry) { return entry.second->kind == Kind::real; };
  if (!vectors.empty() && succeeds_as(Kind::logical)) return;
  if (!all_of(vectors, is_real) && succeeds_as(Kind::real)) return;
  loop();
}

// There is nowhere to keep the results, so each is computed from the start.
Value ThreadDialect::cumulate(Lowering& lowering, const Value& x, Term neutral,
                              const Combine& combine) {
  return lowering.generate(x->length, x->kind, [=, &lowering](Term last) {
    const Term count = select(at_most(0, last) & less(last, x->length), last + 1, 0);
    return lowering.fold(make_view(count, x->kind, [x](Term i) { return x->at(i); }), {neutral},
                         [&](const Terms& state, Term element, Term) {
                           return Terms{combine(state[0], element)};
                         })[0];
  });
}

Term add_parameter(Lowering& lowering, const char* type, double low, double high) {
  Strings& parameters = lowering.effects.body.parameters;
  Node node{Op::argument, high > low ? Type::index : Type::real, {}, count_of(parameters)};
  parameters.emplace_back(type);
  node.rate = Rate::row;
  node.low = low;
  node.high = high;
  return to_real(lowering.ir.intern(node));
}

}  // namespace rcudaenv::compiler
