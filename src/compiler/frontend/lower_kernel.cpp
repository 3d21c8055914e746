// The start and end of lowering a user's kernel.
#include <algorithm>

#include "compiler/frontend/arrays.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {
namespace {

Value kernel_argument(Lowering& lowering, const KernelArgument& argument, int position) {
  using Passing = KernelArgument::Passing;
  constexpr double most = 0x1p31 - 1;
  if (argument.passing == Passing::constant) return lowering.from_object(argument.constant);

  Effects& effects = *lowering.effects;
  KernelBody& body = effects.body;
  const bool is_by_value = argument.passing != Passing::array;
  KernelArray& array = body.arrays.emplace_back(KernelArray{
      count_of(body.arrays), argument.name, argument.type, lowering.ir.number(1),
      count_of(body.parameters), position, is_by_value || argument.is_written_number, is_by_value});
  const Kind kind = kind_of(argument.type);
  if (is_by_value) {
    Value x =
        make_scalar(argument.passing == Passing::integer ? effects.add_parameter("int", -most, most)
                                                         : effects.add_parameter("double"),
                    kind);
    x->elements->array = &array;
    return x;
  }
  body.parameters.push_back(std::string(c_name_of(argument.type)) + "*");
  const Term length = effects.add_parameter("Long", 0, max_array_length);
  if (!array.is_number) array.length = length;
  Terms extents;
  while (count_of(extents) < argument.rank)
    extents.push_back(effects.add_parameter("int", 0, most));
  return refer_to(lowering, array, kind, extents);
}

// `out <- x * 2` is a beginner's natural kernel.
void refuse_if_idle(const Closure& function, const std::vector<KernelArgument>& arguments,
                    const KernelBody& body) {
  const auto is_result = [](const KernelArray& x) { return x.is_argument() && x.is_written; };
  if (!body.formats.empty() || std::any_of(body.arrays.begin(), body.arrays.end(), is_result))
    return;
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

LoweredKernel lower_kernel(Ir& ir, const Closure& function,
                           const std::vector<KernelArgument>& arguments, int short_vector,
                           bool has_checks) {
  ir.is_for_threads = true;
  Effects effects(ir, has_checks);
  Lowering lowering(ir, {Precision::exact, short_vector});
  lowering.effects = &effects;
  const Lowered lowered = lowering.run(function, [&] {
    Arguments values;
    for (const KernelArgument& argument : arguments) {
      values.push_back({argument.tag, kernel_argument(lowering, argument, count_of(values))});
    }
    return values;
  });
  refuse_if_idle(function, arguments, effects.body);
  return {effects.finish(), lowered.sites, lowered.warnings};
}

}  // namespace rcudaenv::compiler
