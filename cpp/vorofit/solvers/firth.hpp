#pragma once

#include "vorofit/solvers/minimise.hpp"

namespace vorofit {

// Moves theta to a minimum of the logistic loss - log det(X'DX) / 2 (Firth, 1993), by L-BFGS with
// X'DX as its model. That is not convex, so there is no certificate, and it keeps the better of
// two: from theta and from 0. A column that others explain keeps its coefficient.
Outcome minimise_firth(const Problem& problem, const Options& options, Table& theta);

}  // namespace vorofit
