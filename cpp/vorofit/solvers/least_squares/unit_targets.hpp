// Leave-one-out without 1 - leverage, which cancels where a row decides a coefficient.
//
// A fit without row i predicts the y_i under which the fit of all rows costs least. That cost is a
// sum of squares, linear in y. Let a and b hold what is squared, the weighted residuals and the
// penalised coefficients, for y and for a target that is 1 at row i and 0 elsewhere. Then
// prediction - y_i = -a'b / b'b. If row i can be met at no cost, the same holds for the
// coefficients alone, whose norm is then what the fit minimises.
#pragma once

#include "vorofit/solvers/least_squares/fit.hpp"

namespace vorofit {

struct UnitTargetErrors {
  Table residuals;  // prediction - y: (chosen rows, targets)
  // The share of b, or of a'b, that may be rounding. Where that is large, the row can be met at no
  // cost, or lies so far out that it seems to.
  Vector uncertainties;
  bool is_sure = true;  // all the fits have converged
};

using FitOfTargets = std::function<LeastSquaresFit(const Source&, const LeastSquaresObjective&)>;

// For local rows, and a settled objective that fit() minimises.
UnitTargetErrors leave_out_by_unit_targets(const Source& source,
                                           const LeastSquaresObjective& objective,
                                           const Indices& chosen, const FitOfTargets& fit);

}  // namespace vorofit
