#pragma once

#include <optional>

#include "vorofit/solvers/descent.hpp"

namespace vorofit {

// Minimises sum of weight * (y - polynomial(x))^2 + ridge |coefficients but the constant|^2.
struct LeastSquaresProblem {
  Index targets = 1;
  Index degree = 1;
  bool has_intercept = true;
  double ridge = 0;
  bool with_variances = false;
  // Plain descent on standardised terms, until the relative gap is `gap`.
  std::optional<DescentOptions> descent = {};
  double gap = 0;
};

struct LeastSquaresFit {
  Table coefficients;  // (monomials + 1, targets), the constant last
  Index rank = 0;      // without the constant
  Transform basis = {};
  Table basis_coefficients = {};  // for predictions that do not cancel
  // With with_variances and full rank: the roots of the diagonal of (X'WX)^-1 and the residual sums
  // of squares.
  Vector unit_errors = {}, residual_squares = {};
  DescentSummary descent = {};
  bool has_converged = true;
};

LeastSquaresFit fit_least_squares(const Source& source, const LeastSquaresProblem& problem);

// Through X X', for degree 1 and fewer rows than columns. Nothing if X X' is ill-conditioned and
// X'X, which judges rank more carefully, is small enough to be used instead.
std::optional<LeastSquaresFit> fit_wide_least_squares(const Source& source,
                                                      const LeastSquaresProblem& problem);

}  // namespace vorofit
