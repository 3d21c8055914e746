#include "likelihood/hoisted_work.h"

#include <algorithm>

#include "compiler/ir/terms.h"
#include "likelihood/derivative_sums.h"
#include "support/host.h"

namespace rcudaenv {

using namespace compiler;

namespace {

constexpr int few_values = 24;

// Those of `y` up to `order`, and then the slopes of each of `others`.
Interpreter derivatives(Term y, int parameters, int order, const Terms& others = {}) {
  std::vector<Effect> effects;
  double first = 0;
  const auto append = [&](Term x, int up_to) {
    for (const Share& sum : derivative_sums(x, parameters, up_to, true))
      effects.push_back({Sink::output, sum.loops, sum.slot + first, sum.value});
    first += static_cast<double>(derivative_slots(parameters, up_to));
  };
  append(y, order);
  for (const Term x : others) append(x, 1);
  return {*y->ir, effects};
}

// to += factor * from, where a zero stays zero.
void add_multiple(double* to, double factor, const double* from, i64 n) {
  for (i64 i = 0; i < n && factor != 0; ++i) to[i] += from[i] != 0 ? factor * from[i] : 0;
}

}  // namespace

StagedWork::StagedWork(Ir& ir, const Terms& values, int parameters, int order)
    : parameters_(parameters), staged_(count_of(values)), values_(ir, values) {
  Term weighted = ir.number(0);
  for (int i = 0; i < staged_; ++i)
    weighted = weighted + ir.make(Op::seed, {}, 0, i) * item(values, i);
  if (order >= 1) first_derivatives_ = derivatives(weighted, parameters, 1);
  if (order >= 2)
    both_derivatives_ =
        derivatives(weighted, parameters, 2, staged_ <= few_values ? values : Terms());
}

void StagedWork::stop_polling() {
  polls_ = false;
  values_.stop_polling();
  if (first_derivatives_) first_derivatives_->stop_polling();
  if (both_derivatives_) both_derivatives_->stop_polling();
}

void StagedWork::complete(double* inputs) {
  std::fill_n(inputs + parameters_, staged_, -0.0);
  values_.run(inputs, nullptr, inputs + parameters_);
}

void StagedWork::gradient(const double* parameters, const double* sums, double* out) {
  std::copy_n(sums, parameters_, out);
  first_derivatives_->run(parameters, sums + parameters_, out);
}

std::vector<double> StagedWork::slopes_of(int value, const double* parameters) {
  std::vector<double> seeds(static_cast<std::size_t>(staged_));
  std::vector<double> slopes(static_cast<std::size_t>(parameters_));
  item(seeds, value) = 1;
  first_derivatives_->run(parameters, seeds.data(), slopes.data());
  return slopes;
}

// With J the inputs' Jacobian and A the rows' half of their Hessian, the half in the parameters is
// J'AJ plus the staged values' own curvature.
void StagedWork::both(const double* parameters, const double* sums, double* gradient,
                      double* hessian) {
  const i64 p = parameters_;
  const i64 n = inputs();
  std::vector<double> own(static_cast<std::size_t>(derivative_slots(p, 2) + staged_ * p));
  std::copy_n(sums, p, own.begin());
  both_derivatives_->run(parameters, sums + p, own.data());
  std::copy_n(own.begin(), p, gradient);
  double* half = own.data() + p;
  double* slopes = own.data() + derivative_slots(p, 2);  // [value][parameter]
  for (int k = 0; k < staged_ && staged_ > few_values; ++k)
    std::copy_n(slopes_of(k, parameters).begin(), p, slopes + k * p);

  std::vector<double> row(static_cast<std::size_t>(p));  // of AJ
  std::vector<double> of_inputs(static_cast<std::size_t>(n));
  for (i64 i = 0; i < n; ++i) {
    if (polls_ && i % 64 == 63) host::check_interrupt();
    std::copy_n(sums + n + i * n, n, of_inputs.begin());
    item(of_inputs, i) += sums[n + n * n + i];
    std::copy_n(of_inputs.begin(), p, row.begin());
    if (i < p) half[i * p + i] += half[p * p + i];
    for (i64 k = p; k < n; ++k)
      add_multiple(row.data(), item(of_inputs, k), slopes + (k - p) * p, p);
    if (i < p) add_multiple(half + i * p, 1, row.data(), p);
    for (i64 j = 0; j < p && i >= p; ++j)
      add_multiple(half + j * p, slopes[(i - p) * p + j], row.data(), p);
  }
  for (i64 i = 0; i < p; ++i) {
    for (i64 j = 0; j < p; ++j) hessian[i * p + j] = half[i * p + j] + half[j * p + i];
  }
}

}  // namespace rcudaenv
