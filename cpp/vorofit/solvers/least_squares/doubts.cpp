#include "vorofit/solvers/least_squares/doubts.hpp"

namespace vorofit {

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

bool may_hide_direction(const NormalEquations& equations, const Table& null) {
  constexpr double kMostNoiseShare = 1e-3;
  const Basis& chosen = equations.terms.chosen;
  if (chosen.basis.degree == 1 || null.cols() == 0) return false;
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

}  // namespace vorofit
