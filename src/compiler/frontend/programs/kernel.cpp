// The front end for a user's kernel, whose function has no result and assigns into its arguments.

#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/core/arrays.h"
#include "compiler/frontend/programs/threads.h"

namespace rcudaenv::compiler {
namespace {

class KernelDialect final : public ThreadDialect {
 public:
  using ThreadDialect::ThreadDialect;

  // Only the user's own loops move vectors to memory.
  void around_loop(Lowering& lowering, const Footprint& footprint,
                   const std::function<void()>& loop) override {
    lowering.is_in_library() ? loop() : ThreadDialect::around_loop(lowering, footprint, loop);
  }
};

Value kernel_argument(Lowering& lowering, const KernelArgument& argument, int position) {
  using Passing = KernelArgument::Passing;
  constexpr double most = 0x1p31 - 1;
  if (argument.passing == Passing::constant) return lowering.from_object(argument.constant);

  KernelBody& body = lowering.effects.body;
  const bool is_by_value = argument.passing != Passing::array;
  KernelArray& array = body.arrays.emplace_back(KernelArray{
      count_of(body.arrays), argument.name, argument.type, lowering.ir.number(1),
      count_of(body.parameters), position, is_by_value || argument.is_written_number, is_by_value});
  const Kind kind = kind_of(argument.type);
  if (is_by_value) {
    Value x = make_scalar(argument.passing == Passing::integer
                              ? add_parameter(lowering, "int", -most, most)
                              : add_parameter(lowering, "double"),
                          kind);
    x->elements->array = &array;
    return x;
  }
  body.parameters.push_back(std::string(c_name_of(argument.type)) + "*");
  const Term length = add_parameter(lowering, "Long", 0, max_array_length);
  if (!array.is_number) array.length = length;
  Terms extents;
  while (count_of(extents) < argument.rank)
    extents.push_back(add_parameter(lowering, "int", 0, most));
  return refer_to(lowering, array, kind, extents);
}

// Refuses a kernel that changes nothing because it says `out <- x * 2`, as a beginner's often does.
void refuse_if_idle(const Closure& function, const std::vector<KernelArgument>& arguments,
                    const KernelBody& body) {
  const auto is_result = [](const KernelArray& x) { return x.is_argument() && x.is_written; };
  if (!body.formats.empty() || any_of(body.arrays, is_result)) return;
  const Footprint footprint = footprint_of(*function.function->head);
  for (const KernelArgument& argument : arguments) {
    if (argument.passing != KernelArgument::Passing::array ||
        footprint.assigned.count(argument.name) == 0 ||
        footprint.subscripts.count(argument.name) > 0)
      continue;
    throw CompileError("It changes nothing: `" + argument.name +
                       " <-` only renames. Assign to elements, as in `" + argument.name +
                       "[i] <-`.");
  }
}

}  // namespace

Diagnostics lower_kernel(Unit& unit, const Closure& function,
                         const std::vector<KernelArgument>& arguments, bool has_checks) {
  static const BuiltinTable builtins = builtins_with({grid_builtins(), print_builtins()});
  KernelDialect dialect(unit.ir, builtins, has_checks);
  Lowering lowering(unit.ir, function, dialect);
  Arguments values;
  for (const KernelArgument& argument : arguments)
    values.push_back({argument.tag, kernel_argument(lowering, argument, count_of(values))});
  lowering.run(values);
  refuse_if_idle(function, arguments, lowering.effects.body);
  unit.kind = Unit::Kind::kernel;
  unit.body = lowering.effects.finish();
  return lowering.diagnostics;
}

}  // namespace rcudaenv::compiler
