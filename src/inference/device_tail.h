// The dense tail of a sparse positive definite matrix's factor, which a device forms, factors and
// inverts. Only numbers on the factor's sparse pattern cross the bus.
#pragma once

#include "inference/symmetric.h"
#include "inference/tail_kernels.h"
#include "runtime/device/device.h"

namespace rcudaenv::inference {

class DeviceTail {
 public:
  DeviceTail(Device& device, std::shared_ptr<const Pattern> pattern);

  bool is_for(const Symmetric& matrix) const { return matrix.pattern == pattern_; }

  // `head` has the head's L and D by their slots. False unless the tail is positive definite.
  bool factor(const Symmetric& matrix, const Vector& head);

  double log_determinant() const { return log_determinant_; }
  void solve(Vector& x) const;

  // Writes the inverse's elements that the matrix has in the tail to their places in `selected`.
  // `products` gets the results of MultiplyHead.
  void invert(Vector& selected, Vector& products) const;

 private:
  Matrix square_of(const Buffer& buffer) const;
  HeadColumns head_columns() const;
  void fill(const Buffer& square, const Buffer& places, const Vector& values) const;
  Vector read(const Buffer& square, const Buffer& places, size_t count) const;

  Device* device_;
  std::shared_ptr<const Pattern> pattern_;
  const Elimination& plan_;
  int side_;
  int elements_;
  std::vector<size_t> own_;  // the matrix's elements in the tail

  Buffer own_places_;
  Buffer diagonal_places_;
  Buffer rows_, columns_, firsts_, ends_;  // as in HeadColumns
  Buffer row_starts_, row_elements_;       // as in SubtractHead
  Buffer numbers_;
  Buffer square_;  // a lower triangle by rows, which is an upper one by columns
  double log_determinant_ = 0;
};

}  // namespace rcudaenv::inference
