#include "vorofit/solvers/least_squares/doubts.hpp"

#include <numeric>

#include "vorofit/matrix/kernels.hpp"
#include "vorofit/solvers/least_squares/probes.hpp"

namespace vorofit {
namespace {

// The norm of the noise in each of these combinations of the terms, without the margin.
Vector noises_along(const NormalEquations& equations, const Table& null) {
  return null.topRows(equations.size).cwiseAbs().transpose().lazyProduct(equations.noises) /
         equations.noise_margin;
}

bool may_hide_direction(const NormalEquations& equations, const Table& null) {
  constexpr double kLeastSignal = 1e3;  // over the noise
  const Basis& chosen = equations.terms.chosen;
  return has_unresolved(
      chosen.sample, chosen.basis, equations.terms.to_basis(null),
      kLeastSignal / std::sqrt(equations.total_weight) * noises_along(equations, null));
}

// Whether a dropped direction may be no dependence, but only a product of weak ones of lower
// degree. It is then at least the square of the weakest of those, which is 1 / their amplification.
bool may_be_product(const NormalEquations& equations, const Table& null) {
  constexpr double kLeastShare = 1e-2;  // of that square
  const double noise =
      equations.noises.cwiseProduct(equations.norms.unaryExpr(&inverse_or_zero)).maxCoeff();
  const auto is_strong = [&](const NormalEquations& own) {
    return own.factor->amplification() * noise < 1;
  };
  if (is_strong(equations) || !equations.norms(equations.factor->held()).any()) return false;
  const LeastSquaresObjective& objective = equations.objective;
  const Index lower =
      objective.with(objective.degree - 1, 0).terms(equations.terms.chosen.usual_sizes.size());
  Indices highest(equations.last - lower);
  std::iota(highest.begin(), highest.end(), lower);
  const NormalEquations of_lower(equations.terms, objective, 1, highest);
  if (is_strong(of_lower)) return false;
  const Eigen::ArrayXd
      sizes = equations.multiplier()(null).inner.diagonal().cwiseSqrt(),
      parts = (equations.norms.asDiagonal() * null.topRows(equations.size)).colwise().norm();
  return (of_lower.factor->amplification() * (sizes / parts + kEpsilon) > kLeastShare).any();
}

// No gap need part the dropped directions from the others either if the terms must reach far rows
// and have few rows to spare, or if a ridge keeps directions at the very noise. A term that is 0 on
// every row needs no such judgement.
bool lacks_spectral_gap(const NormalEquations& equations) {
  constexpr double kMostClearAmplification = 1e17;
  const Terms& terms = equations.terms;
  if (!equations.norms(equations.factor->held()).any()) return false;
  const bool is_strained =
      !terms.chosen.basis.elimination.empty() && terms.rows < 2 * equations.size;
  return is_strained || (equations.objective.ridge > 0 &&
                         equations.factor->amplification() > kMostClearAmplification);
}

}  // namespace

Doubts doubts_of(const NormalEquations& equations, const Table& null) {
  constexpr double kDoubtOfNull = 1e-9;
  Doubts doubts{null, 4 * kEpsilon * equations.norms.cwiseProduct(hashed_vector(equations.size))};
  for (auto move : doubts.null_moves.colwise())
    move *=
        kDoubtOfNull * inverse_or_zero(equations.noises.dot(move.head(equations.size).cwiseAbs()));
  equations.factor->solve(doubts.rounding_step.col(0));
  return {equations.terms.to_basis(std::move(doubts.null_moves)),
          equations.terms.to_basis(equations.padded(std::move(doubts.rounding_step)))};
}

bool is_level_along(const NormalEquations& equations, const Table& null,
                    const PreciseGradient::Result& sums) {
  const Vector noises = noises_along(equations, null),
               curvatures =
                   equations.objective.ridge *
                   equations.expansion.penalised(PreciseTable(null)).high.colwise().squaredNorm();
  const Table slopes = inner_products(null, sums.gradient.high).cwiseAbs();
  for (Index k = 0; k < slopes.cols(); ++k) {
    const Vector beyond_noise =
        (slopes.col(k) - std::sqrt(2 * sums.losses[k]) * noises).cwiseMax(0);
    const double allowed = ResidualCheck::kAcceptableGap * equations.sums.loss.losses[k];
    if (!(beyond_noise.array().square() <= 2 * allowed * curvatures.array()).all()) return false;
  }
  return true;
}

void judge_dropped_directions(const NormalEquations& equations, const Table& null,
                              const PreciseTable& theta, const Vector& forgone,
                              LeastSquaresFit& fit) {
  constexpr double kShare = ResidualCheck::kAcceptableGap;
  const LeastSquaresObjective& objective = equations.objective;
  if (null.cols() == 0) return;
  if (objective.ridge > 0)
    fit.has_converged &=
        (objective.ridge / 2 * forgone.array() <= kShare * equations.sums.loss.losses.array())
            .all();
  if (objective.degree < 2) return;
  if (objective.ridge == 0 &&
      equations.terms.has_distinct_rows_within(equations.rank() + objective.has_intercept))
    return;  // nothing is left to hide
  const Vector squares = equations.expansion.penalised(theta).high.colwise().squaredNorm();
  const bool forgoes_ridge =
      objective.ridge > 0 && !(forgone.array() <= kShare * squares.array()).all();
  // These bear on new rows unlike those of the fit. A digest's search checks that on its test rows.
  if (equations.terms.rows > 0 && (forgoes_ridge || lacks_spectral_gap(equations)))
    fit.has_converged = false;
  if (may_hide_direction(equations, null) ||
      (objective.ridge == 0 && may_be_product(equations, null)))
    fit.doubt_its_rank();
}

}  // namespace vorofit
