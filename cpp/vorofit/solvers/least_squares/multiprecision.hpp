// The last resort for a polynomial: its normal equations in the user's own monomials, in numbers as
// long as they need.
//
// Each term gets a penalty d > 0: its ridge or, with none, one too small to show, which selects the
// least norm. The condition number is then at most the sum of (squared norm / d) over the terms, so
// the length that makes the fit and its leave-one-out exact is known beforehand.
#pragma once

#include "vorofit/reductions/big_sums.hpp"
#include "vorofit/solvers/least_squares/basis.hpp"
#include "vorofit/solvers/least_squares/leave_one_out.hpp"

namespace vorofit {

// Both give nothing where they would take more than that effort, and throw
// NotFinite for such data. Deviations that the objective lacks are found exactly.
std::optional<LeastSquaresFit> fit_in_multiprecision(const Source& source,
                                                     const LeastSquaresObjective& objective,
                                                     double effort);
// Only the squares and the residuals, which are NaN for rows of no weight.
std::optional<LeftOutErrors> leave_out_in_multiprecision(const Source& source,
                                                         const LeastSquaresObjective& objective,
                                                         double effort, bool with_residuals);

}  // namespace vorofit
