#include "compiler/codegen/signature.h"

namespace rcudaenv::compiler {

std::string Signature::input_name(int input) const {
  for (const RowArgument& argument : arguments) {
    const int at = input - argument.place;
    if (!argument.is_parameter || at < 0 || at >= argument.length) continue;
    return argument.length == 1 ? argument.name
                                : argument.name + "[" + std::to_string(at + 1) + "]";
  }
  return "from the parameters";
}

}  // namespace rcudaenv::compiler
