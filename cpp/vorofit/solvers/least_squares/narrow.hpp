#pragma once

#include "vorofit/solvers/least_squares/basis.hpp"

namespace vorofit {

// Through the Gram matrix of the terms, with iterative refinement in double-double arithmetic
// (Bjorck, 1987). Every step is a sum over rows, which a QR factorisation would not be.
LeastSquaresFit fit_narrow(const Source& source, const LeastSquaresObjective& objective,
                           const LeastSquaresOptions& options);

}  // namespace vorofit
