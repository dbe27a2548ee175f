#include "vorofit/solvers/least_squares/fit.hpp"

#include "vorofit/certificate/residual.hpp"
#include "vorofit/matrix/polynomial.hpp"
#include "vorofit/problem/expansion.hpp"
#include "vorofit/routes.hpp"
#include "vorofit/solvers/least_squares/narrow.hpp"
#include "vorofit/solvers/least_squares/wide.hpp"

namespace vorofit {

namespace {

// The narrow route resolves more finely, and takes about a second at this width.
constexpr Index kAffordablyNarrow = 1500;

WideFit fit_on_terms(const Source& source, const Transform& basis, LeastSquaresObjective objective,
                     const LeastSquaresOptions& options) {
  const Table terms = as_table(*source.transformed(basis).rows().matrix);

  objective.degree = 1;
  WideFit wide = fit_wide(source.with_matrix(std::make_shared<DenseMatrix>(view_of(terms))),
                          objective, options);
  wide.fit.basis = basis;
  wide.fit.basis_coefficients = wide.fit.coefficients;
  return wide;
}

// A ridge and the least norm are those of the monomials. Far from the origin these are too alike to
// give the least cost, which comes first.
LeastSquaresFit fit_wide_polynomial(const Source& source, Index terms,
                                    const LeastSquaresObjective& objective,
                                    const LeastSquaresOptions& options) {
  const Index factors = source.shape().columns * objective.degree;
  const Transform monomials{
      {}, Vector::Zero(factors), Vector::Ones(factors), objective.degree, objective.has_intercept};
  std::optional<WideFit> plain;
  try {
    plain = fit_on_terms(source, monomials, objective, options);
  } catch (const NotFinite&) {
    // The powers overflow, or the data has a NaN that the next route will meet too.
  }
  if (plain && (plain->uses_every_row || options.descent)) return std::move(plain->fit);
  const bool is_acceptable = plain && plain->fit.has_converged;
  if (terms <= kAffordablyNarrow || (objective.ridge > 0 && !is_acceptable))
    return fit_narrow(source, objective, options);
  if (objective.ridge > 0) return std::move(plain->fit);
  WideFit stable = fit_on_terms(source, choose_basis(source, objective).basis, objective, options);
  if (is_acceptable && stable.fit.rank <= plain->fit.rank) return std::move(plain->fit);
  stable.fit.coefficients = Expansion(source.shape().columns, stable.fit.basis)
                                .to_user(PreciseTable(stable.fit.basis_coefficients))
                                .high;
  return std::move(stable.fit);
}

}  // namespace

LeastSquaresFit fit_least_squares(const Source& source, const LeastSquaresObjective& objective,
                                  const LeastSquaresOptions& options) {
  const Index variables = source.shape().columns;
  Index terms = 1;
  for (Index degree = 1; degree <= objective.degree; ++degree)
    terms = terms * (variables + degree) / degree;
  --terms;
  if (!source.dense_matrix() || source.shape().rows >= terms || terms <= thresholds.wide_columns)
    return fit_narrow(source, objective, options);
  return objective.degree == 1 ? fit_wide(source, objective, options).fit
                               : fit_wide_polynomial(source, terms, objective, options);
}

void descend_to_minimum(const LeastSquaresOptions& options, double minimum, double start_cost,
                        const std::function<DescentReport(DescentOptions)>& descent,
                        LeastSquaresFit& fit) {
  // An exact fit has no relative gap, so a cost within the rounding of the first counts as that
  // much.
  const double scale = minimum + kEpsilon * start_cost,
               tolerance = std::max(options.tolerance, ResidualCheck::kExactGap);
  const double of_minimum = fit.gap + ResidualCheck::kExactGap / 10;
  DescentOptions own = *options.descent;
  own.target_cost =
      minimum + (of_minimum < tolerance ? tolerance - of_minimum : tolerance) * 0.99 * scale;
  fit.descent = descent(std::move(own));
  const double cost = fit.descent->costs.empty() ? start_cost : fit.descent->costs.back();
  fit.gap = of_minimum + (cost <= minimum ? 0 : (cost - minimum) / scale);
  fit.has_converged = fit.gap <= tolerance;
}

}  // namespace vorofit
