#include "likelihood/staged/layout.h"

#include "support/error.h"

namespace rcudaenv {

using compiler::DesignColumn;

int input_of(compiler::Axis axis) {
  return axis.kind == compiler::Axis::Kind::input ? axis.which : no_second_input;
}

int input_of(const compiler::Predictor& predictor, int coefficient) {
  const compiler::Term x = item(predictor.coefficients, coefficient);
  return x.is(compiler::Op::input) ? x->position : constant_input;
}

StageLayout::StageLayout(const compiler::Stages& stages, bool is_exact)
    : stages_(&stages), is_exact_(is_exact) {
  const auto id_of = [&](const DesignColumn& x) {
    if (x.kind == DesignColumn::Kind::ones) return ones_column;
    if (x.kind == DesignColumn::Kind::prepared) return prepared_column(x.element);
    data_columns_.push_back(x);
    return data_column(count_of(data_columns_) - 1);
  };
  for (const compiler::Design& design : stages.designs)
    designs_.push_back(transformed(design, id_of));
}

int StageLayout::reserve(i64 count) {
  if (results_ + count > i64{1000000000}) {
    throw Error(ErrorKind::memory, "The Hessian has over 1e9 entries that aren't always zero.",
                "Use factors with fewer levels, or fewer covariates.");
  }
  return std::exchange(results_, results_ + static_cast<int>(count));
}

}  // namespace rcudaenv
