#include "compiler/interpret/host_work.h"

namespace rcudaenv::compiler {

Invariants::Invariants(const Ir& ir, const Terms& terms, std::vector<int> tables)
    : ir_(&ir),
      terms_(terms.size()),
      tables_(std::move(tables)),
      interpreter_(ir, to_outputs(terms)) {}

// The interpreter adds to its slots. Starting them at -0 keeps the sign of a zero.
void Invariants::pack(const double* inputs, double* out) {
  double* next = std::fill_n(out, terms_, -0.0);
  interpreter_.run(inputs, nullptr, out);
  for (const int id : tables_) {
    const Table& table = ir_->table(id);
    next = std::copy_n(table.constants.empty() ? inputs + table.first : table.constants.data(),
                       table.length, next);
  }
}

HostWork::HostWork(const Unit& unit, Invariants invariants)
    : unit_(&unit),
      parameters_(unit.parameters),
      hoisted_(count_of(unit.hoisted.values)),
      inputs_(static_cast<std::size_t>(unit.inputs())),
      invariants_(std::move(invariants)),
      values_(unit.ir, unit.hoisted.values),
      gradient_(unit.ir, unit.hoisted.gradient),
      hessian_(unit.ir, unit.hoisted.hessian) {}

HostWork HostWork::for_another_thread() const {
  HostWork copy = *this;
  copy.invariants_.stop_polling();
  for (Interpreter* part : {&copy.values_, &copy.gradient_, &copy.hessian_}) part->stop_polling();
  return copy;
}

void HostWork::pack(const double* parameters, double* out) {
  double* hoisted = std::copy_n(parameters, parameters_, inputs_.data());
  std::fill_n(hoisted, hoisted_, -0.0);
  values_.run(inputs_.data(), nullptr, hoisted);
  invariants_.pack(inputs_.data(), out);
}

void HostWork::pack_coefficients(double* out) const {
  for (const Predictor& predictor : unit_->stages.predictors) {
    for (const Term x : predictor.coefficients)
      *out++ = x.is(Op::input) ? item(inputs_, x->position) : x->number;
  }
}

void HostWork::gradient(const double* parameters, const double* sums, double* out) {
  std::copy_n(sums, parameters_, out);
  gradient_.run(parameters, sums + parameters_, out);
}

std::vector<double> HostWork::gradient_of(int value, const double* parameters) {
  std::vector<double> seeds(static_cast<std::size_t>(hoisted_));
  std::vector<double> out(static_cast<std::size_t>(parameters_));
  item(seeds, value) = 1;
  gradient_.run(parameters, seeds.data(), out.data());
  return out;
}

const std::vector<double>& HostWork::derivatives(const double* parameters, const double* sums) {
  const HoistedWork& work = unit_->hoisted;
  derivatives_.assign(sums, sums + parameters_);
  derivatives_.resize(static_cast<std::size_t>(work.slots));
  hessian_.run(parameters, sums + parameters_, derivatives_.data());

  double* jacobian = derivatives_.data() + parameters_;
  for (int k = 0; k < hoisted_ && !work.has_jacobian; ++k) {
    const std::vector<double> row = gradient_of(k, parameters);
    item(work.supports, k).for_each([&](int parameter, int) {
      *jacobian++ = item(row, parameter);
    });
  }
  return derivatives_;
}

}  // namespace rcudaenv::compiler
