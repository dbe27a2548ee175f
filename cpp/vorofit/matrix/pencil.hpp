#pragma once

#include <tuple>

#include "vorofit/matrix/panel.hpp"

namespace vorofit {

// (A + c B)^-1 for several c >= 0, at little more than the price of one. With F'AF = I and T = F'BF
// tridiagonal, it is F (I + c T)^-1 F', and I + c T = L D L' with two diagonals in L. T has no
// eigenvalue above 1 here, so the relative error is about epsilon times c, whatever the units of A.
struct Pencil {
  Table basis;                        // F
  Table multipliers, inverse_pivots;  // the diagonals of L and of D^-1, with a column for each c
  auto fields() { return std::tie(basis, multipliers, inverse_pivots); }

  // From any F with F'AF = I, and F'BF, which is not needed if every c is 0.
  static Pencil of(Table root, Table projected, const Vector& factors);

  Index count() const { return multipliers.cols(); }
  // (I + c T)^-1 right, for the c at this position.
  Table solve(Index position, Table right) const;
  // out[i] = z'(I + c T)^-1 z, where z is made of entry i of each line. `length` is whole runs.
  void write_forms(Index position, Lines z, Index length, double* out) const;

  static constexpr Index kRun = 4 * kLanes;
};

}  // namespace vorofit
