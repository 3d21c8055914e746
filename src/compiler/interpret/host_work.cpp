#include "compiler/interpret/host_work.h"

#include "support/host.h"

namespace rcudaenv::compiler {
namespace {

// to += factor * from, where a zero stays zero.
void add_multiple(double* to, double factor, const double* from, i64 n) {
  for (i64 i = 0; i < n && factor != 0; ++i) to[i] += from[i] != 0 ? factor * from[i] : 0;
}

}  // namespace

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
    : parameters_(unit.parameters),
      hoisted_(count_of(unit.hoisted.values)),
      has_jacobian_(unit.hoisted.has_jacobian),
      inputs_(static_cast<std::size_t>(unit.inputs())),
      invariants_(std::move(invariants)),
      values_(unit.ir, unit.hoisted.values),
      gradient_(unit.ir, unit.hoisted.gradient),
      hessian_(unit.ir, unit.hoisted.hessian) {}

HostWork HostWork::for_another_thread() const {
  HostWork copy = *this;
  copy.polls_ = false;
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

// Let J be the Jacobian of the inputs, and A the rows' half of the Hessian in the inputs. Then half
// the Hessian in the parameters is J'AJ, plus the curvature of the hoisted values themselves.
void HostWork::gradient_and_hessian(const double* parameters, const double* sums, double* gradient,
                                    double* hessian) {
  const i64 p = parameters_;
  const i64 n = p + hoisted_;
  std::vector<double> own(static_cast<std::size_t>(derivative_slots(p, 2) + hoisted_ * p));
  std::copy_n(sums, p, own.begin());
  hessian_.run(parameters, sums + p, own.data());
  std::copy_n(own.begin(), p, gradient);
  double* half = own.data() + p;
  double* jacobian = own.data() + derivative_slots(p, 2);  // [value][parameter]
  for (int k = 0; k < hoisted_ && !has_jacobian_; ++k)
    std::copy_n(gradient_of(k, parameters).begin(), p, jacobian + k * p);

  std::vector<double> row(static_cast<std::size_t>(p));  // of AJ
  std::vector<double> of_inputs(static_cast<std::size_t>(n));
  for (i64 i = 0; i < n; ++i) {
    if (polls_ && i % 64 == 63) host::check_interrupt();
    std::copy_n(sums + n + i * n, n, of_inputs.begin());
    item(of_inputs, i) += sums[n + n * n + i];
    std::copy_n(of_inputs.begin(), p, row.begin());
    if (i < p) half[i * p + i] += half[p * p + i];
    for (i64 k = p; k < n; ++k)
      add_multiple(row.data(), item(of_inputs, k), jacobian + (k - p) * p, p);
    if (i < p) add_multiple(half + i * p, 1, row.data(), p);
    for (i64 j = 0; j < p && i >= p; ++j)
      add_multiple(half + j * p, jacobian[(i - p) * p + j], row.data(), p);
  }
  for (i64 i = 0; i < p; ++i) {
    for (i64 j = 0; j < p; ++j) hessian[i * p + j] = half[i * p + j] + half[j * p + i];
  }
}

}  // namespace rcudaenv::compiler
