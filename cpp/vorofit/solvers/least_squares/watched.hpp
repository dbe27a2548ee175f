// Plain descent, for watching it work, towards a minimum that a direct solve has found.
#pragma once

#include "vorofit/solvers/least_squares/fit.hpp"

namespace vorofit {

// Runs descent(its options) towards the known `minimum` of the mean cost, from `start_cost`, and
// stores the verdict.
void descend_to_minimum(const LeastSquaresOptions& options, double minimum, double start_cost,
                        const std::function<DescentReport(DescentOptions)>& descent,
                        LeastSquaresFit& fit);

// The mean cost as minimum + e'H e / 2, for the distance e from the best coefficients. That does
// not cancel, and the intercept stays at its best for the others.
struct KnownQuadratic {
  std::function<Table(const Table&)> multiply;  // by H
  double multiply_cycles;
  Table best;
  double minimum;
};
// From 0. Returns the distance that is left.
Table descend_quadratic(const KnownQuadratic& cost, const Vector& rates,
                        const LeastSquaresOptions& options, LeastSquaresFit& fit);

}  // namespace vorofit
