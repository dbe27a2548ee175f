#include "vorofit/solvers/least_squares/wide_polynomial.hpp"

#include "vorofit/problem/expansion.hpp"
#include "vorofit/solvers/least_squares/narrow.hpp"
#include "vorofit/solvers/least_squares/wide.hpp"

namespace vorofit {
namespace {

// The narrow route resolves more finely, and takes about a second at this width.
constexpr Index kAffordablyNarrow = 1500;

WideFit fit_on_terms(const Source& source, const Transform& basis, LeastSquaresObjective objective,
                     LeastSquaresOptions options) {
  objective.degree = 1;
  options.kernel = nullptr;
  WideFit wide = fit_wide(source.transformed(basis).copied(), objective, options);
  wide.fit.basis = basis;
  wide.fit.basis_coefficients = wide.fit.coefficients;
  return wide;
}

bool beats(const LeastSquaresFit& fit, const std::optional<WideFit>& earlier) {
  return !earlier || !earlier->fit.has_converged || fit.rank > earlier->fit.rank;
}

}  // namespace

LeastSquaresFit fit_wide_polynomial(const Source& source, const LeastSquaresObjective& objective,
                                    const LeastSquaresOptions& options) {
  const Index variables = source.shape().columns;
  const bool is_affordable = objective.terms(variables) <= kAffordablyNarrow;
  std::optional<WideFit> best;
  try {
    best = fit_on_terms(source, objective.monomials(variables), objective, options);
  } catch (const NotFinite&) {
    // The powers overflow, or the data has a NaN that the next route will meet too.
  }
  if (best && (best->uses_every_row || options.descent)) return std::move(best->fit);
  if (objective.ridge > 0) {
    const bool stays = !is_affordable && best && best->fit.has_converged;
    LeastSquaresFit fit = stays ? std::move(best->fit) : fit_narrow(source, objective, options);
    // New rows depend on directions that only the ridge decides, far below the cost's rounding.
    fit.has_converged = false;
    return fit;
  }
  WideFit stable = fit_on_terms(source, choose_basis(source, objective).basis, objective, options);
  if (beats(stable.fit, best) || (stable.fit.is_exact() && !best->fit.is_exact())) {
    stable.fit.coefficients = Expansion(variables, stable.fit.basis)
                                  .to_user(PreciseTable(stable.fit.basis_coefficients))
                                  .high;
    best = std::move(stable);
  }
  if (!is_affordable || best->uses_every_row) return std::move(best->fit);
  LeastSquaresFit narrow = fit_narrow(source, objective, options);
  // Only that route can tell whether the basis hides what both have dropped.
  if (narrow.rank == best->fit.rank && narrow.may_hide_direction) return narrow;
  return std::move(beats(narrow, best) || !best->fit.is_exact() ? narrow : best->fit);
}

}  // namespace vorofit
