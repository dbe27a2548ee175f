#include "vorofit/solvers/least_squares/wide_polynomial.hpp"

#include <algorithm>

#include "vorofit/matrix/kernels.hpp"
#include "vorofit/problem/expansion.hpp"
#include "vorofit/reductions/target_sums.hpp"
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

// A row of outliers swamps the others in any basis. But a fit that passes through every row is the
// same under any weights, so rows far above the usual size get less. Empty if there are none.
std::optional<WideFit> fit_with_even_rows(const Source& source,
                                          const LeastSquaresObjective& objective) {
  constexpr double kUnevenRatio = 1e3, kMostErrorShare = 1e-8;
  const Transform basis = monomial_basis(source.shape().columns, objective);
  const Table terms = as_table(*source.transformed(basis).rows().matrix);
  const Vector weights = source.weights(), norms = terms.rowwise().norm().array() + 1;
  Vector sorted = norms;
  std::sort(sorted.begin(), sorted.end());
  const double usual = sorted[sorted.size() / 2];
  if (!(norms.maxCoeff() > kUnevenRatio * usual)) return {};
  const Table even = weights.array() * (usual / norms.array()).min(1.0).square();
  Rows rows = source.rows();
  rows.weights = view_of(even);
  WideFit wide = fit_on_terms(Source(rows), basis, objective, {});
  // It is judged under the weights that were given.
  const Table& theta = wide.fit.coefficients;
  const Table errors =
      (multiply_tables(terms, theta.topRows(terms.cols())).rowwise() + theta.row(terms.cols())) -
      as_table(DenseMatrix(rows.targets));
  const TargetSums::Result sums = source.sum(TargetSums{});
  const double share =
      objective.has_intercept ? kEpsilon : 1;  // of the mean, in the cost of no terms
  const Vector spreads =
      (sums.squares + share * sums.weight * sums.means.cwiseAbs2()).cwiseMax(1e-300);
  wide.fit.gap = (errors.cwiseAbs2().transpose() * weights).cwiseQuotient(spreads).maxCoeff();
  wide.fit.has_converged = wide.fit.gap <= kMostErrorShare;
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
    best = fit_on_terms(source, monomial_basis(variables, objective), objective, options);
  } catch (const NotFinite&) {
    // The powers overflow, or the data has a NaN that the next route will meet too.
  }
  if (best && (best->uses_every_row || options.descent)) return std::move(best->fit);
  if (objective.ridge > 0) {
    if (!is_affordable && best && best->fit.has_converged) return std::move(best->fit);
    return fit_narrow(source, objective, options);
  }
  const bool has_monomials = best.has_value();
  WideFit stable = fit_on_terms(source, choose_basis(source, objective).basis, objective, options);
  if (beats(stable.fit, best) || (stable.fit.is_exact() && !best->fit.is_exact())) {
    stable.fit.coefficients = Expansion(variables, stable.fit.basis)
                                  .to_user(PreciseTable(stable.fit.basis_coefficients))
                                  .high;
    best = std::move(stable);
  }
  if (has_monomials && !best->uses_every_row) {
    std::optional<WideFit> even = fit_with_even_rows(source, objective);
    if (even && even->uses_every_row) return std::move(even->fit);
    if (even && even->fit.rank > best->fit.rank) best->fit.has_converged = false;
  }
  if (!is_affordable || best->uses_every_row) return std::move(best->fit);
  LeastSquaresFit narrow = fit_narrow(source, objective, options);
  // Only that route can tell whether the basis hides what both have dropped.
  if (narrow.rank == best->fit.rank && narrow.gap == kInfinity) return narrow;
  return std::move(beats(narrow, best) || !best->fit.is_exact() ? narrow : best->fit);
}

}  // namespace vorofit
