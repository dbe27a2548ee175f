#pragma once

#include <optional>

#include "vorofit/solvers/descent.hpp"

namespace vorofit {

// The sum of weight * (y - polynomial(x))^2 + ridge |coefficients but the constant|^2.
struct LeastSquaresObjective {
  Index targets = 1;
  Index degree = 1;
  bool has_intercept = true;
  double ridge = 0;
  Indices linear = {};  // as in Transform

  // On the terms of a basis, and halved.
  Problem on(const Source& terms) const {
    Penalty penalty = Penalty::none(terms.shape().columns, has_intercept);
    penalty.ridge.head(terms.shape().columns).setConstant(ridge);
    return {terms, Loss::squared, targets, std::move(penalty)};
  }
};

struct LeastSquaresOptions {
  bool with_errors = false;
  // Plain descent on standardised terms, until the relative gap is `tolerance`.
  std::optional<DescentOptions> descent = {};
  double tolerance = 0;
};

struct LeastSquaresFit {
  Table coefficients;  // (monomials + 1, targets), the constant last
  Index rank = 0;      // without the constant
  Transform basis = {};
  Table basis_coefficients = {};  // for predictions that do not cancel
  // That of the residual's check or, for descent, a bound on (f - f*) / f*.
  double gap = 0;
  bool has_converged = true;
  // If errors were asked for and the rank is full: the roots of the diagonal of (X'WX)^-1, and the
  // residual sums of squares.
  Vector unit_errors = {}, residual_squares = {};
  std::optional<DescentReport> descent = {};
};

LeastSquaresFit fit_least_squares(const Source& source, const LeastSquaresObjective& objective,
                                  const LeastSquaresOptions& options);

// Runs descent(its options) towards the known `minimum` of the mean cost, from `start_cost`, and
// stores the verdict.
void descend_to_minimum(const LeastSquaresOptions& options, double minimum, double start_cost,
                        const std::function<DescentReport(DescentOptions)>& descent,
                        LeastSquaresFit& fit);

}  // namespace vorofit
