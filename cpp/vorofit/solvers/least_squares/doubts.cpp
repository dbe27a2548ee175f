#include "vorofit/solvers/least_squares/doubts.hpp"

namespace vorofit {
namespace {

// With several variables, outliers can make the terms of the basis so large that their rounding
// exceeds all that a dropped direction's monomials could add to usual rows.
bool may_hide_direction(const NormalEquations& equations, const Table& null) {
  constexpr double kMostNoiseShare = 1e-3;
  const Basis& chosen = equations.terms.chosen;
  // A flag adds nothing to usual rows, and it is no fault if flags depend on one another.
  const Index variables = chosen.usual_sizes.size();
  Vector logarithms = chosen.usual_sizes.array().log(), origin = Vector::Zero(variables);
  logarithms(chosen.flags).setConstant(-kInfinity);
  origin(chosen.flags) = chosen.basis.shift(chosen.flags);
  const Vector sums = PolynomialBasis(variables, chosen.basis).sum_over_factors(logarithms),
               sizes = sums.unaryExpr([](double sum) { return std::exp(sum); }),
               noises =
                   (sums.array() > -kInfinity).select(equations.noises.head(equations.last), 0);
  const Table monomials = Expansion(variables, chosen.basis, origin)
                              .to_user(PreciseTable(equations.terms.to_basis(null)))
                              .high.topRows(equations.last);
  for (Index j = 0; j < null.cols(); ++j) {
    if (noises.dot(null.col(j).head(equations.last).cwiseAbs()) >
        kMostNoiseShare * std::sqrt(equations.total_weight) *
            sizes.dot(monomials.col(j).cwiseAbs()))
      return true;
  }
  return false;
}

// Whether no gap need part the dropped directions from the others: where some of those come near
// the noise too, or where the terms must reach far rows and have few rows to spare. A term that is
// 0 on every row needs no such judgement.
bool lacks_spectral_gap(const NormalEquations& equations) {
  constexpr double kMostClearAmplification = 1e14;
  const Terms& terms = equations.terms;
  const bool is_strained =
      !terms.chosen.basis.elimination.empty() && terms.rows > 0 && terms.rows < 2 * equations.size;
  return equations.norms(equations.factor->held()).any() &&
         (is_strained || equations.factor->amplification() > kMostClearAmplification);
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

void judge_dropped_directions(const NormalEquations& equations, const Table& null,
                              const PreciseTable& theta, const Vector& forgone,
                              LeastSquaresFit& fit) {
  constexpr double kShare = ResidualCheck::kAcceptableGap;
  if (equations.objective.degree < 2 || null.cols() == 0) return;
  fit.is_in_doubt |= lacks_spectral_gap(equations);
  if (const double ridge = equations.objective.ridge; ridge > 0) {
    const Vector squares = equations.expansion.penalised(theta).high.colwise().squaredNorm();
    fit.is_in_doubt |= !(forgone.array() <= kShare * squares.array()).all();
    fit.has_converged &=
        (ridge / 2 * forgone.array() <= kShare * equations.sums.loss.losses.array()).all();
  }
  if (may_hide_direction(equations, null)) fit.doubt_its_rank();
}

}  // namespace vorofit
