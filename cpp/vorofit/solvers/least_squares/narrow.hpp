#pragma once

#include "vorofit/inference/information.hpp"
#include "vorofit/solvers/least_squares/normal_equations.hpp"

namespace vorofit {

// Through X'X, refined until the coefficients are right to their last digits. The objective is
// settled.
LeastSquaresFit fit_narrow(const Source& source, const LeastSquaresObjective& objective,
                           const LeastSquaresOptions& options);
LeastSquaresFit fit_narrow(const Terms& terms, const LeastSquaresObjective& objective,
                           const LeastSquaresOptions& options);

// Of an unpenalised objective, at its own optimum.
Information least_squares_information(const Source& source, const LeastSquaresObjective& objective);

}  // namespace vorofit
