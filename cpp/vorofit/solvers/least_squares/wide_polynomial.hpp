#pragma once

#include "vorofit/solvers/least_squares/fit.hpp"

namespace vorofit {

// For local rows that are fewer than the terms. A ridge and the least norm are those of the
// monomials. Far from the origin these are too alike to give the least cost, which comes first; the
// least norm is then that of Newton's basis. The objective is settled.
LeastSquaresFit fit_wide_polynomial(const Source& source, const LeastSquaresObjective& objective,
                                    const LeastSquaresOptions& options);

}  // namespace vorofit
