#pragma once

#include "vorofit/problem/expansion.hpp"
#include "vorofit/problem/problem.hpp"

namespace vorofit {

// The roots of the diagonal of M F F'M', where F F' is the covariance of a basis's coefficients and
// M takes those to the user's.
inline Vector standard_errors(const Expansion& expansion, const Table& root) {
  return expansion.to_user(PreciseTable(root)).high.rowwise().stableNorm();
}

struct LogisticErrors {
  double loss;
  double decrement = 0;  // g'H^-1 g: twice what Newton's method would still gain
  // Shaped like theta; for softmax, of each class after the first less the first. Empty if the
  // columns are dependent.
  Table errors = {};
};

// Of an unpenalised problem, at the user's theta.
LogisticErrors logistic_errors(const Problem& problem, const Table& theta);

}  // namespace vorofit
