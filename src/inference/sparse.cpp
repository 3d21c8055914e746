#include "inference/sparse.h"

#include "inference/share_out.h"
#include "runtime/device/device.h"

namespace rcudaenv::inference {
namespace {

// One row of a product, as a dense vector and a list of the columns in use (Gustavson, 1978).
class RowOfProduct {
 public:
  RowOfProduct(const Sparse& a, const Sparse& b, Part part) : a_(&a), b_(&b), part_(part) {}

  void compute(size_t row) {
    sums_.resize(b_->width);
    is_used_.resize(b_->width);
    for (const unsigned column : columns) sums_[column] = is_used_[column] = 0;
    columns.clear();
    const size_t last = part_ == Part::lower ? row : b_->width;
    if (part_ == Part::lower) add(static_cast<unsigned>(row), 0);
    for (size_t e = a_->begin(row); e < a_->end(row); ++e) {
      const size_t k = a_->items[e];
      for (size_t f = b_->begin(k); f < b_->end(k) && b_->items[f] <= last; ++f)
        add(b_->items[f], a_->values[e] * b_->values[f]);
    }
  }

  double at(size_t column) const { return sums_[column]; }

  std::vector<unsigned> columns;

 private:
  void add(unsigned column, double value) {
    if (is_used_[column] == 0) columns.push_back(column);
    is_used_[column] = 1;
    sums_[column] += value;
  }

  const Sparse* a_;
  const Sparse* b_;
  Part part_;
  Vector sums_;
  std::vector<char> is_used_;
};

}  // namespace

Sparse identity(size_t n) {
  Sparse unit;
  unit.width = n;
  for (size_t i = 0; i < n; ++i) {
    unit.add(i, 1);
    unit.end_row();
  }
  return unit;
}

Sparse transposed(const Sparse& a) {
  Sparse t;
  t.width = a.size();
  t.starts.assign(a.width + 1, 0);
  for (const unsigned column : a.items) ++t.starts[column + 1];
  std::partial_sum(t.starts.begin(), t.starts.end(), t.starts.begin());
  t.items.resize(a.items.size());
  t.values.resize(a.items.size());
  std::vector<size_t> next = t.starts;
  for (size_t row = 0; row < a.size(); ++row) {
    for (size_t e = a.begin(row); e < a.end(row); ++e) {
      const size_t place = next[a.items[e]]++;
      t.items[place] = static_cast<unsigned>(row);
      t.values[place] = a.values[e];
    }
  }
  return t;
}

Sparse plus(const Sparse& a, double factor, const Sparse& b) {
  Sparse sum;
  sum.width = a.width;
  for (size_t row = 0; row < a.size(); ++row) {
    for (size_t e = a.begin(row), f = b.begin(row); e < a.end(row) || f < b.end(row);) {
      const size_t in_a = e < a.end(row) ? a.items[e] : a.width;
      const size_t in_b = f < b.end(row) ? b.items[f] : a.width;
      const double first = in_a <= in_b ? a.values[e++] : 0;
      sum.add(std::min(in_a, in_b), in_b <= in_a ? first + factor * b.values[f++] : first);
    }
    sum.end_row();
  }
  return sum;
}

Sparse product(const Sparse& a, const Sparse& b, Part part) {
  double work = 0;
  for (const unsigned k : a.items) work += static_cast<double>(1 + b.length(k));
  Sparse c;
  c.width = b.width;
  c.starts.resize(a.size() + 1);
  share_out(a.size(), work, [&, sums = RowOfProduct(a, b, part)](size_t row) mutable {
    sums.compute(row);
    c.starts[row + 1] = sums.columns.size();
  });
  std::partial_sum(c.starts.begin(), c.starts.end(), c.starts.begin());
  check_host_memory(12.0 * static_cast<double>(c.starts.back()));
  c.items.resize(c.starts.back());
  c.values.resize(c.starts.back());
  share_out(a.size(), work, [&, sums = RowOfProduct(a, b, part)](size_t row) mutable {
    sums.compute(row);
    std::sort(sums.columns.begin(), sums.columns.end());
    size_t place = c.begin(row);
    for (const unsigned column : sums.columns) {
      c.items[place] = column;
      c.values[place++] = sums.at(column);
    }
  });
  return c;
}

Sparse congruence(const Sparse& lower, const Sparse& t) {
  Sparse upper = transposed(lower);
  for (size_t i = 0; i < upper.size(); ++i) upper.values[upper.begin(i)] = 0;
  return product(product(transposed(t), plus(lower, 1, upper)), t, Part::lower);
}

}  // namespace rcudaenv::inference
