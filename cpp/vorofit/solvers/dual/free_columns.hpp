#pragma once

#include "vorofit/matrix/singles.hpp"
#include "vorofit/problem/problem.hpp"

namespace vorofit {

// The columns that a ridge hardly holds: the ones of the intercepts, and then the stiff columns.
// These are rotated until they are orthogonal, which a ridge does not notice, and scaled to a mean
// square of 1. Near-copies thus become a sum and a difference, each of which float32 can hold.
class FreeColumns {
 public:
  explicit FreeColumns(const Problem& problem);

  Index count() const { return values_.rows(); }
  float value(Index column, Index position) const { return values_(column, position); }
  // For any ridge on the same rows, divided by the mean weight.
  Vector ridges(const Problem& problem) const;

  // Coefficients have a row a class and a column for each of these.
  Table coefficients_of(const Table& theta) const;
  // Sets the rows of the stiff columns and the intercept.
  void write(const Table& coefficients, Table& theta) const;

 private:
  const Indices stiff_;
  Vector means_;
  Table mixing_, unmixing_;  // the values are (stiff columns - means) * mixing
  Eigen::ArrayXXf values_;   // a column for each row of the problem
};

}  // namespace vorofit
