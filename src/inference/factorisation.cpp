#include "inference/factorisation.h"

#include <cmath>

#include "inference/device_tail.h"
#include "inference/product.h"

namespace rcudaenv::inference {
namespace {

// What a pivot is compared with.
double unit_of(double diagonal) { return std::abs(diagonal) < 1e-200 ? 1 : std::abs(diagonal); }

}  // namespace

bool Factorisation::factor(const Symmetric& matrix, double shift) {
  pattern_ = matrix.pattern;
  open_.clear();
  steepest_ = {};
  if (!pattern_) return tail_.factor(matrix.values, matrix.size, shift);
  eliminate_head(matrix, shift, 0);
  if (!open_.empty()) return false;
  if (placement_.device == nullptr || plan().tail() < placement_.least_rows) {
    device_tail_ = nullptr;
    return tail_.factor(form_tail(matrix, shift, tail_.release()), plan().tail(), 0);
  }
  if (!device_tail_ || !device_tail_->is_for(matrix))
    device_tail_ = std::make_shared<DeviceTail>(*placement_.device, pattern_);
  return device_tail_->factor(matrix, numbers_);
}

double Factorisation::log_determinant() const {
  double sum = device_tail_ ? device_tail_->log_determinant() : tail_.log_determinant();
  for (size_t j = 0; pattern_ && j < plan().head(); ++j) sum += std::log(pivot(j));
  return sum;
}

void Factorisation::select_inverse(Vector& selected) {
  const std::vector<size_t>& slots = plan().slots;
  selected.resize(slots.size());
  inverse_.resize(numbers_.size());
  if (device_tail_) {
    device_tail_->invert(selected, inverse_);
  } else {
    tail_.invert();
    invert_wide();
  }
  invert_head();
  const Lists& lower = pattern_->lower();
  share_out(lower.size(), 4.0 * static_cast<double>(slots.size()), [&](size_t i) {
    for (size_t e = lower.begin(i); e < lower.end(i); ++e) {
      if (slots[e] < inverse_.size()) {
        selected[e] = inverse_[slots[e]];
      } else if (!device_tail_) {
        selected[e] = tail_inverse_[slots[e] - inverse_.size()];
      }
    }
  });
}

void Factorisation::invert(const Symmetric& matrix, double least) {
  if (factor(matrix, 0)) {
    invert_factor(matrix);
    if (inflation_ < 1 / least) return;
  }
  factor_pivoted(matrix, least);
  invert_factor(matrix);
  if (open_count() > 0) inflation_ = INFINITY;
}

void Factorisation::invert_factor(const Symmetric& matrix) {
  tail_.invert();
  if (pattern_) {
    invert_wide();
    invert_head();
    variances_.resize(matrix.size);
    for (size_t i = 0; i < matrix.size; ++i) variances_[i] = inverse_at(i, i);
  } else {
    tail_.inverse_diagonal(variances_);
  }
  inflation_ = 0;
  for (size_t i = 0; i < matrix.size; ++i)
    inflation_ += variances_[i] * std::abs(matrix.diagonal(i));
}

void Factorisation::factor_pivoted(const Symmetric& matrix, double least) {
  pattern_ = matrix.pattern;
  open_.clear();
  steepest_ = {};
  if (pattern_) eliminate_head(matrix, 0, least);
  Vector rest = pattern_ ? form_tail(matrix, 0, {}) : matrix.values;
  Vector units(pattern_ ? plan().tail() : matrix.size);
  for (size_t i = 0; i < units.size(); ++i)
    units[i] = std::sqrt(unit_of(pattern_ ? diagonal_[plan().head() + i] : matrix.diagonal(i)));
  tail_.factor_pivoted(std::move(rest), units, least);
}

// Each column gathers its own updates, so their order is fixed.
void Factorisation::eliminate_head(const Symmetric& matrix, double shift, double least) {
  const Elimination& order = plan();
  const size_t head = order.head();
  const size_t in_head = order.below.items.size() + head;
  numbers_.resize(in_head);
  parallel_for(count_of(numbers_), 1 << 19, [&](i64 first, i64 end) {
    std::fill(numbers_.begin() + first, numbers_.begin() + end, 0);
  });
  diagonal_.resize(matrix.size);
  matrix.each_row([&](size_t i) {
    matrix.each_in_row(i, [&](size_t j, size_t e) {
      const size_t slot = order.slots[e];
      if (slot < in_head) numbers_[slot] = matrix.values[e] + (i == j ? shift : 0);
    });
    diagonal_[order.places[i]] = matrix.diagonal(i) + shift;
  });

  is_open_.assign(head, 0);
  descents_.assign(head, {});
  for (const Elimination::Round& round : order.rounds) {
    const double work = round.first > 0 ? round.work : static_cast<double>(in_head);
    share_out(round.end - round.first, work, [&, dense = Vector()](size_t k) mutable {
      finish_column(round.first + k, least, dense);
    });
  }
  for (size_t j = 0; j < head; ++j) {
    if (is_open_[j] != 0) open_.push_back(j);
    if (descents_[j].curvature < steepest_.curvature) steepest_ = descents_[j];
  }
}

// Gives the tail's Schur complement, in the memory of `square`.
Vector Factorisation::form_tail(const Symmetric& matrix, double shift, Vector square) const {
  const Elimination& order = plan();
  const size_t head = order.head();
  const size_t m = order.tail();
  square.assign(m * m, 0);
  matrix.each_row([&](size_t i) {
    if (order.places[i] < head) return;
    matrix.each_in_row(i, [&](size_t j, size_t e) {
      if (order.slots[e] >= numbers_.size())
        square[order.slots[e] - numbers_.size()] = matrix.values[e] + (i == j ? shift : 0);
    });
  });
  double sparse_work = order.work;
  for (const unsigned j : order.wide) sparse_work -= std::pow(order.below.length(j), 2);
  share_out(m, sparse_work, [&](size_t i) { subtract_earlier(head + i, &square[i * m], head); });
  mirror(square.data(), m, false);
  subtract_wide(square.data());
  return square;
}

// Takes what the earlier columns contribute from a dense copy of row j, from its diagonal onwards.
void Factorisation::subtract_earlier(size_t j, double* row, size_t first_place) const {
  const Elimination& order = plan();
  const unsigned* rows = order.below.items.data();
  const double* numbers = numbers_.data();
  for (size_t e = order.beside.begin(j); e < order.beside.end(j); ++e) {
    const size_t column = order.beside.items[e];
    const size_t first = order.below.begin(column) + order.depths[e];
    const double factor = numbers[first] * pivot(column);
    for (size_t f = first, end = order.below.end(column); f < end; ++f)
      row[rows[f] - first_place] -= factor * numbers[f];
  }
}

void Factorisation::finish_column(size_t j, double least, Vector& dense) {
  const Lists& below = plan().below;
  const size_t first = below.begin(j);
  const size_t end = below.end(j);
  if (plan().beside.length(j) > 0) {
    dense.resize(diagonal_.size());
    dense[j] = pivot(j);
    for (size_t e = first; e < end; ++e) dense[below.items[e]] = numbers_[e];
    subtract_earlier(j, dense.data(), 0);
    pivot(j) = dense[j];
    for (size_t e = first; e < end; ++e) numbers_[e] = dense[below.items[e]];
  }
  const double unit = unit_of(diagonal_[j]);
  const double own = pivot(j);
  if (own > least * unit) {
    for (size_t e = first; e < end; ++e) numbers_[e] /= own;
    return;
  }

  Descent descent{own / unit, j, j, 0};
  for (size_t e = first; e < end; ++e) {
    const double amount = -numbers_[e] / unit_of(diagonal_[below.items[e]]);
    const double curvature = (own + amount * numbers_[e]) / unit;
    if (curvature < descent.curvature) descent = {curvature, j, below.items[e], amount};
    numbers_[e] = 0;
  }
  if (descent.curvature < Cholesky::clearly_negative) descents_[j] = descent;
  is_open_[j] = 1;
  pivot(j) = std::max(std::abs(own), least * unit);
}

// Calls f(columns, count, panel) for some of the wide columns at a time. They are the rows of the
// dense panel, and if it `is_scaled` they are multiplied by the roots of their pivots.
template <class F>
void Factorisation::each_wide_panel(bool is_scaled, const F& f) const {
  const Elimination& order = plan();
  const size_t m = order.tail();
  const size_t at_once = std::max<size_t>(256, (1 << 18) / (m + 1));
  Vector panel;
  for (size_t first = 0; first < order.wide.size(); first += at_once) {
    const size_t count = std::min(at_once, order.wide.size() - first);
    panel.resize(count * m);
    share_out(count, static_cast<double>(count * m), [&](size_t k) {
      const size_t j = order.wide[first + k];
      const double scale = is_scaled ? std::sqrt(pivot(j)) : 1;
      double* row = &panel[k * m];
      std::fill_n(row, m, 0);
      for (size_t e = order.below.begin(j); e < order.below.end(j); ++e)
        row[order.below.items[e] - order.head()] = scale * numbers_[e];
    });
    f(&order.wide[first], count, panel.data());
  }
}

// From the lower triangle of the tail's square.
void Factorisation::subtract_wide(double* square) const {
  const auto m = static_cast<i64>(plan().tail());
  each_wide_panel(true, [&](const unsigned* /*columns*/, size_t count, const double* panel) {
    add_product(
        {{}, -1, {panel, 1, m}, {panel, m, 1}, square, m, m, m, static_cast<i64>(count), true});
  });
}

// The inverse in the tail, and in the wide columns.
void Factorisation::invert_wide() {
  const Elimination& order = plan();
  const Lists& below = order.below;
  tail_inverse_ = tail_.inverse(std::move(tail_inverse_));
  inverse_.resize(numbers_.size());

  const auto m = static_cast<i64>(order.tail());
  Vector products;
  each_wide_panel(false, [&](const unsigned* columns, size_t count, const double* panel) {
    products.assign(count * order.tail(), 0);
    const auto rows = static_cast<i64>(count);
    add_product(
        {{}, -1, {panel, m, 1}, {tail_inverse_.data(), m, 1}, products.data(), m, rows, m, m});
    share_out(count, static_cast<double>(products.size()), [&](size_t k) {
      for (size_t e = below.begin(columns[k]); e < below.end(columns[k]); ++e)
        inverse_[e] = products[k * order.tail() + below.items[e] - order.head()];
    });
  });
}

// Takahashi, Fagan and Chin (1973): a column of the inverse on the pattern needs only later ones.
void Factorisation::invert_head() {
  const Elimination& order = plan();
  for (auto round = order.rounds.rbegin(); round != order.rounds.rend(); ++round) {
    share_out(round->end - round->first, round->work,
              [&](size_t k) { invert_column(round->first + k); });
  }
}

void Factorisation::invert_column(size_t j) {
  const Elimination& order = plan();
  const size_t head = order.head();
  const unsigned* rows = order.below.items.data();
  const double* numbers = numbers_.data();
  double* inverse = inverse_.data();
  double* diagonal = inverse + order.below.items.size();
  const size_t first = order.below.begin(j);
  const size_t end = order.below.end(j);
  // A product may already have given what the tail contributes to the column's rows in the tail.
  const bool has_product = device_tail_ || order.is_wide[j];
  if (!has_product) std::fill(inverse + first, inverse + end, 0);
  for (size_t e = first; e < end && (rows[e] < head || !has_product); ++e) {
    const size_t i = rows[e];
    const auto subtract = [&, own = numbers[e]](double on_diagonal, auto element_at) {
      double sum = on_diagonal * own;
      for (size_t f = e + 1; f < end; ++f) {
        const double element = element_at(rows[f]);
        sum += element * numbers[f];
        inverse[f] -= element * own;
      }
      inverse[e] -= sum;
    };
    if (i >= head) {
      const double* row = &tail_inverse_[(i - head) * order.tail()];
      subtract(row[i - head], [&](size_t k) { return row[k - head]; });
    } else {
      subtract(diagonal[i], [&, place = order.below.begin(i)](size_t k) mutable {
        while (rows[place] != k) ++place;
        return inverse[place];
      });
    }
  }
  diagonal[j] =
      inverse_pivot(j) - std::inner_product(numbers + first, numbers + end, inverse + first, 0.0);
}

double Factorisation::inverse_at(size_t i, size_t j) const {
  const size_t slot = plan().slot(plan().places[i], plan().places[j]);
  return slot < inverse_.size() ? inverse_[slot] : tail_inverse_[slot - inverse_.size()];
}

}  // namespace rcudaenv::inference
