// Least squares through X X', for rows in memory.
#pragma once

#include "vorofit/matrix/cholesky.hpp"
#include "vorofit/solvers/least_squares/fit.hpp"

namespace vorofit {

// A = (I - u u') B for a matrix B, where u has length 1 or 0. A sparse B thus stays sparse.
struct Kernel {
  const Matrix &by_rows, &by_columns;  // B and B'
  Vector unit;                         // u
  Vector row_noises;
  Table* kept = nullptr;  // where B B' is kept once it is known

  Index columns() const { return by_rows.shape.columns; }
  Table to_columns(const Table& of_rows) const;  // A' of_rows
  Table to_rows(const Table& of_columns) const;  // A of_columns
  // Of A A' + filler u u' + ridge. Giving weight to the null vector u changes no solution.
  Cholesky factor(double ridge) const;
  // The dependences among the rows, given that factor. No fit follows a target along them, and a
  // weak ridge would magnify the rounding there. None are given if this ridge is not so weak.
  Table dependences(const Cholesky& of_ridge, double ridge) const;

 private:
  Table centred(Table table) const;
};

// The rows as A = W^(1/2) (X - means) / deviations, and the targets likewise.
struct WideDesign {
  WideDesign(const Source& given, const LeastSquaresObjective& objective);

  Kernel kernel(Table* kept) const;

  Transform centring;
  Source source;        // after it
  Vector column_means;  // that are left after it, if there is an intercept
  std::unique_ptr<Matrix> by_rows, by_columns;
  Vector roots;          // of the weights
  Vector norms, noises;  // of the columns of A
  Table targets, target_means;
  bool has_intercept;
};

}  // namespace vorofit
