// What the normal equations may have got wrong, where the check of the residual cannot see it.
#pragma once

#include "vorofit/solvers/least_squares/normal_equations.hpp"

namespace vorofit {

// `null` is the null space of the equations, with a row for the constant.
Doubts doubts_of(const NormalEquations& equations, const Table& null);

// Whether a ridge's cost, with these sums, has no slope along the null space but what the noise in
// the terms explains, or too little to gain by.
bool is_level_along(const NormalEquations& equations, const Table& null,
                    const PreciseGradient::Result& sums);

// Marks a fit as not converged where they may matter. `forgone` is what moves along the
// null space could take off each target's squared coefficients, but for terms that would cancel.
void judge_dropped_directions(const NormalEquations& equations, const Table& null,
                              const PreciseTable& theta, const Vector& forgone,
                              LeastSquaresFit& fit);

}  // namespace vorofit
