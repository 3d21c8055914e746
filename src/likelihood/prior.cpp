#include "likelihood/prior.h"

#include <numeric>
#include <set>

#include "likelihood/routines.h"

namespace rcudaenv {

using compiler::PriorChoice;

Prior::Prior(compiler::Signature signature, Device& device, std::size_t working_bytes)
    : signature_(std::move(signature)), device_(&device), working_bytes_(working_bytes) {
  // Without random effects, every parameter has second derivatives, so no work is hoisted.
  if (signature_.random == 0) signature_.random = signature_.parameters;
  signature_.columns = {{"", "double"}};
  parts_ = make_parts(signature_.random);
}

Prior::Parts Prior::make_parts(int random) {
  Parts parts;
  parts.push_back(make_part(PriorChoice::rest, random));
  const std::vector<int>& sums = parts[0]->long_sums();
  for (const int rows : std::set(sums.begin(), sums.end()))
    parts.push_back(make_part(rows, random));
  return parts;
}

std::unique_ptr<Model> Prior::make_part(int rows, int random) {
  compiler::Signature signature = signature_;
  signature.random = random;
  signature.prior = {rows, make_routine};
  Data data{device_, std::max(rows, 1), {}, nullptr, working_bytes_};
  if (rows > PriorChoice::rest) {
    std::vector<double> numbers(static_cast<std::size_t>(rows));
    std::iota(numbers.begin(), numbers.end(), 0);
    data.columns.emplace_back(&row_numbers_.emplace_back(*device_, ElementType::float64, rows,
                                                         device_->allocate_copy(numbers)));
  }
  return std::make_unique<Model>(std::move(signature), std::move(data));
}

std::vector<Model*> Prior::terms() const {
  return transformed(parts_, &std::unique_ptr<Model>::get);
}

std::vector<Model*> Prior::gradient_terms() {
  if (parts_.size() == 1) return terms();
  if (gradient_parts_.empty()) gradient_parts_ = make_parts(0);
  return transformed(gradient_parts_, &std::unique_ptr<Model>::get);
}

void Prior::check(const double* parameters) {
  if (!whole_) whole_ = make_part(PriorChoice::whole, signature_.random);
  double value = 0;
  whole_->row_values(parameters, {0, 1}, compiler::Precision::exact, false, &value);
}

}  // namespace rcudaenv
