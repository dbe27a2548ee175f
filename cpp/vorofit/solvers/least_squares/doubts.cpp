#include "vorofit/solvers/least_squares/doubts.hpp"

namespace vorofit {

Doubts doubts_of(const NormalEquations& equations, const Table& null) {
  constexpr double kDoubtOfNull = 1e-9;
  Doubts doubts{null, 4 * kEpsilon * equations.norms.cwiseProduct(hashed_vector(equations.size))};
  for (auto move : doubts.null_moves.colwise())
    move *= kDoubtOfNull * inverse_or_zero(equations.noises.dot(move.head(equations.size).cwiseAbs()));
  equations.factor->solve(doubts.rounding_step.col(0));
  doubts.rounding_step = equations.padded(std::move(doubts.rounding_step));
  return doubts;
}

bool may_hide_direction(const NormalEquations& equations, const Table& null) {
  constexpr double kMostNoiseShare = 1e-3;
  const Basis& chosen = equations.terms.chosen;
  if (chosen.basis.degree == 1 || null.cols() == 0) return false;
  const Vector sizes = PolynomialBasis(chosen.usual_sizes.size(), chosen.basis).sum_over_factors(chosen.usual_sizes.array().log()).array().exp();
  const Table monomials = equations.expansion.to_user(PreciseTable(null)).high.topRows(equations.last);
  for (Index j = 0; j < null.cols(); ++j) {
    if (equations.noises.dot(null.col(j).head(equations.size).cwiseAbs()) >
        kMostNoiseShare * std::sqrt(equations.total_weight) * sizes.dot(monomials.col(j).cwiseAbs()))
      return true;
  }
  return false;
}

}  // namespace vorofit
