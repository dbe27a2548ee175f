#pragma once

#include <optional>

#include "vorofit/certificate/residual.hpp"
#include "vorofit/matrix/big_polynomial.hpp"
#include "vorofit/reductions/target_sums.hpp"
#include "vorofit/solvers/descent.hpp"

namespace vorofit {

// The sum of weight * (y - polynomial(x))^2 / 2 + ridge |w|^2 / 2 + lasso |w|_1, where w holds the
// coefficients but the constant. A lasso or a constraint needs degree 1.
struct LeastSquaresObjective {
  Index targets = 1;
  Index degree = 1;
  bool has_intercept = true;
  double ridge = 0;
  Indices linear = {};  // as in Transform
  double lasso = 0;
  bool is_positive = false;
  bool is_per_weight = false;  // both penalties count times the total weight
  bool standardizes = false;   // w counts times the standard deviation of its monomial
  Vector deviations = {};      // those, once they are known; perhaps of a higher degree

  bool is_smooth() const { return lasso == 0 && !is_positive; }
  // These always get a proof, even where a direct solve would do.
  bool is_elastic_net() const { return !is_smooth() || (is_per_weight && ridge > 0); }
  LeastSquaresObjective with(Index other_degree, double other_ridge) const {
    LeastSquaresObjective other = *this;
    other.degree = other_degree;
    other.ridge = other_degree > 0 ? other_ridge : 0;
    return other;
  }
  // Of the polynomial, without the constant.
  Index terms(Index variables) const;
  Transform monomials(Index variables) const { return monomial_basis(variables, degree, linear); }

  // On the terms of a basis, and halved.
  Problem on(const Source& terms) const {
    Penalty penalty = Penalty::none(terms.shape().columns, has_intercept);
    penalty.ridge.head(terms.shape().columns).setConstant(ridge);
    return {terms, Loss::squared, targets, std::move(penalty)};
  }
};

struct LeastSquaresOptions {
  // Plain descent on standardised terms, until the relative gap is `tolerance`.
  std::optional<DescentOptions> descent = {};
  // These are for the iterative solvers too.
  double tolerance = 0;
  bool polishes = true;
  Index most_iterations = 100;
  Table start = {};
  double effort = 1;  // the share of multiprecision_cycles that a polynomial may take
  // Where the wide route keeps X X', for fits of the same rows that differ in their ridges alone.
  Table* kernel = nullptr;
  bool with_doubts = false;
  bool shortens = true;  // along the null space, on the narrow route
  // The narrow route then refines in float64: the residuals are as good, but not the last digits
  // of the coefficients.
  bool is_for_residuals = false;
};

// Changes of a fit's coefficients in its basis, for a residual of norm 1. They hardly move its own
// rows, but may move others.
struct Doubts {
  Table null_moves;     // along what it took for noise; only rows far outside the noise show them
  Table rounding_step;  // that the rounding of the gradient asks for
};

struct LeastSquaresFit {
  Table coefficients;  // (monomials + 1, targets), the constant last; degree 0 has those of 1
  Index rank = 0;      // without the constant; negative if an iterative solver leaves it unknown
  Transform basis = {};
  Table basis_coefficients = {};  // for predictions that do not cancel
  // That of the residual's check or, for descent and for penalised iterative fits, a bound on (f -
  // f*) / f*.
  double gap = 0;
  bool has_converged = true;  // and nothing that the check cannot see is in doubt
  double total_weight = 0;    // if the narrow route ran
  std::optional<DescentReport> descent = {};
  Doubts doubts = {};  // of the narrow route, if they were asked for
  bool may_hide_direction = false;
  // What its normal equations needed: terms_for_steep_ridge, and this margin.
  bool has_steep_ridge = false;
  double noise_margin = 1;
  // Of an iterative solver: its name, and for each target its iterations and a bound on f - f* over
  // the total weight.
  const char* method = "direct";
  Indices iterations = {};
  Vector excesses = {};
  Vector spreads = {};     // of the targets, about their centres
  BigPolynomial big = {};  // if it is not empty, the basis's coefficients only come near it

  bool is_exact() const { return gap <= ResidualCheck::kExactGap; }
  void doubt_its_rank() {
    may_hide_direction = true;
    gap = kInfinity;
    has_converged = false;
  }
};

class Digest;

// A digest of the same rows saves reading them, if it is enough to check the answer.
LeastSquaresFit fit_least_squares(const Source& source, const LeastSquaresObjective& objective,
                                  const LeastSquaresOptions& options,
                                  const Digest* digest = nullptr);

// Whether that fit would iterate, rather than solve directly.
bool iterates(const Source& source, const LeastSquaresObjective& objective);

// Throws if X or y is not finite, or has no weight.
TargetSums::Result checked_target_sums(const Source& source);
// With its deviations, if it needs them.
LeastSquaresObjective settled(const Source& source, LeastSquaresObjective objective);

}  // namespace vorofit
