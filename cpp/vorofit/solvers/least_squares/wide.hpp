#pragma once

#include "vorofit/solvers/least_squares/fit.hpp"

namespace vorofit {

struct WideFit {
  LeastSquaresFit fit;
  bool uses_every_row;  // and found no direction at the noise level
};

// For a matrix in memory with fewer rows than columns, at degree 1. With A = W^(1/2) (X -
// means), the answer of least norm is A'u, where (A A' + ridge) u = W^(1/2) (y - mean).
WideFit fit_wide(const Source& source, const LeastSquaresObjective& objective,
                 const LeastSquaresOptions& options);

}  // namespace vorofit
