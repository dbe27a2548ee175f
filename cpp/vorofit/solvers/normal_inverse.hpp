#pragma once

#include <functional>
#include <optional>

#include "vorofit/matrix/cholesky.hpp"

namespace vorofit {

// Solves with A = B'B, where B may be ill-conditioned or have dependent columns.
//
// Forming A squares the condition number, so Cholesky's method can tell a direction from zero only
// down to about 1e-5 of B's scale. The directions it leaves in doubt are multiplied by B again,
// which shows each at its own scale, until all are either resolved or no larger than the rounding
// in B itself.
class NormalInverse {
 public:
  struct Products {
    Table crossed;  // A D
    Table inner;    // (B D)'(B D)
  };
  using Multiply = std::function<Products(const Table& directions)>;

  // `gram` is A's upper triangle; noise[j] is the norm of the rounding in column j of B. Columns
  // past the size of `noise` are left out, and their unknowns are 0.
  NormalInverse(const Table& gram, const Vector& noise, const Multiply& multiply);

  // One solution of A x = right, for a right side in A's range.
  Table solve(Table right) const;
  // T with (B T)'(B T) = I, to the rounding of B T; takes one more product.
  Table precise_root(const Multiply& multiply) const;

  Index rank() const { return size_ - null_space_.cols(); }
  const Table& null_space() const { return null_space_; }
  // About the condition number of A, scaled to a unit diagonal, on its range.
  double amplification() const { return amplification_; }
  // About the share of an error that solve() leaves.
  double contraction() const { return std::min(4 * kEpsilon * amplification_, 0.1); }

 private:
  void resolve(const Table& gram, const Vector& noise, const Multiply& multiply);

  const Index size_, padded_size_;
  std::optional<Cholesky> plain_;
  Table root_, null_space_;
  double amplification_ = 0;
};

// The c that minimises |basis c - targets|, for independent columns of any scale.
Table project(const Table& basis, const Table& targets);

}  // namespace vorofit
