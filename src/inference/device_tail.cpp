#include "inference/device_tail.h"

#include <cmath>

#include "runtime/device/built_in.h"
#include "support/counting_sort.h"

namespace rcudaenv::inference {

DeviceTail::DeviceTail(Device& device, std::shared_ptr<const Pattern> pattern)
    : device_(&device),
      pattern_(std::move(pattern)),
      plan_(pattern_->elimination(TailCost::cheap)),
      side_(static_cast<int>(plan_.tail())),
      elements_(count_of(plan_.below.items)) {
  square_ = device.allocate(doubles(i64{side_} * side_));
  const size_t in_head = plan_.below.items.size() + plan_.head();
  std::vector<i64> places;
  for (size_t e = 0; e < plan_.slots.size(); ++e) {
    if (plan_.slots[e] < in_head) continue;
    const auto upper = static_cast<i64>(plan_.slots[e] - in_head);
    own_.push_back(e);
    places.push_back(upper % side_ * side_ + upper / side_);
  }
  own_places_ = device.allocate_copy(places);
  places.resize(plan_.tail());
  for (i64 i = 0; i < side_; ++i) item(places, i) = i * (side_ + 1);
  diagonal_places_ = device.allocate_copy(places);

  const auto head = static_cast<int>(plan_.head());
  const std::vector<int> rows =
      transformed(plan_.below.items, [&](unsigned i) { return static_cast<int>(i) - head; });
  std::vector<int> columns(rows.size());
  std::vector<int> firsts(plan_.head());
  std::vector<int> ends(plan_.head());
  for (size_t j = 0; j < plan_.head(); ++j) {
    std::fill_n(columns.data() + plan_.below.begin(j), plan_.below.length(j), j);
    firsts[j] = static_cast<int>(plan_.below.find(j, plan_.head()));
    ends[j] = static_cast<int>(plan_.below.end(j));
  }
  const auto each_in_tail = [&](const auto& use) {
    for (int e = 0; e < elements_; ++e) {
      if (item(rows, e) >= 0) use(e);
    }
  };
  std::vector<i64> starts;
  row_elements_ = device.allocate_copy(counting_sort<int>(
      side_, each_in_tail, [&](int e) { return item(rows, e); }, &starts));
  row_starts_ =
      device.allocate_copy(transformed(starts, [](i64 x) { return static_cast<int>(x); }));
  rows_ = device.allocate_copy(rows);
  columns_ = device.allocate_copy(columns);
  firsts_ = device.allocate_copy(firsts);
  ends_ = device.allocate_copy(ends);
}

Matrix DeviceTail::square_of(const Buffer& buffer) const {
  return {buffer.get(), ElementType::float64, side_, side_};
}

HeadColumns DeviceTail::head_columns() const {
  return {numbers_.as<const double>(), rows_.as<const int>(), columns_.as<const int>(),
          firsts_.as<const int>(),     ends_.as<const int>(), elements_};
}

// The square is zero elsewhere.
void DeviceTail::fill(const Buffer& square, const Buffer& places, const Vector& values) const {
  const Buffer list = device_->allocate_copy(values);
  device_->fill_zero(square.get(), doubles(i64{side_} * side_));
  for_each_index(
      *device_, count_of(values),
      MoveElements{square.as<double>(), places.as<const i64>(), list.as<double>(), true});
}

Vector DeviceTail::read(const Buffer& square, const Buffer& places, size_t count) const {
  Vector values(count);
  const Buffer list = device_->allocate(doubles(count_of(values)));
  for_each_index(
      *device_, count_of(values),
      MoveElements{square.as<double>(), places.as<const i64>(), list.as<double>(), false});
  device_->download(values.data(), list.get(), doubles(count_of(values)));
  return values;
}

bool DeviceTail::factor(const Symmetric& matrix, const Vector& head) {
  fill(square_, own_places_, transformed(own_, [&](size_t e) { return matrix.values[e]; }));
  numbers_ = device_->allocate_copy(head);
  launch(*device_,
         SubtractHead{{},
                      head_columns(),
                      row_starts_.as<const int>(),
                      row_elements_.as<const int>(),
                      square_.as<double>(),
                      side_},
         {side_, SubtractHead::max_threads}, 50 * plan_.work / side_);
  if (device_->algebra().factor_cholesky(square_of(square_)) != 0) return false;
  log_determinant_ = 0;
  for (const double root : read(square_, diagonal_places_, static_cast<size_t>(side_)))
    log_determinant_ += 2 * std::log(root);
  return std::isfinite(log_determinant_);
}

void DeviceTail::solve(Vector& x) const {
  const Buffer copy = device_->allocate_copy(x);
  for (const bool is_transposed : {true, false}) {
    device_->algebra().solve_triangular({square_of(square_), is_transposed}, true,
                                        {copy.get(), ElementType::float64, side_, 1});
  }
  device_->download(x.data(), copy.get(), doubles(side_));
}

void DeviceTail::invert(Vector& selected, Vector& products) const {
  const Buffer axes = device_->allocate(doubles(i64{side_} * side_));
  const Buffer inverse = device_->allocate(doubles(i64{side_} * side_));
  fill(axes, diagonal_places_, Vector(static_cast<size_t>(side_), 1));
  device_->algebra().solve_triangular({square_of(square_), false}, true, square_of(axes));
  device_->multiply({square_of(axes), false}, {square_of(axes), true}, square_of(inverse));

  if (elements_ > 0) {
    const Buffer out = device_->allocate(doubles(elements_));
    for_each_index(
        *device_, elements_,
        MultiplyHead{head_columns(), inverse.as<const double>(), side_, out.as<double>()});
    device_->download(products.data(), out.get(), doubles(elements_));
  }
  const Vector own = read(inverse, own_places_, own_.size());
  for (size_t k = 0; k < own.size(); ++k) selected[own_[k]] = own[k];
}

}  // namespace rcudaenv::inference
