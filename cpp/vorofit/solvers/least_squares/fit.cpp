#include "vorofit/solvers/least_squares/fit.hpp"

#include "vorofit/routes.hpp"
#include "vorofit/solvers/least_squares/digest.hpp"
#include "vorofit/solvers/least_squares/elastic_net.hpp"
#include "vorofit/solvers/least_squares/multiprecision.hpp"
#include "vorofit/solvers/least_squares/narrow.hpp"
#include "vorofit/solvers/least_squares/wide.hpp"
#include "vorofit/solvers/least_squares/wide_polynomial.hpp"

namespace vorofit {

namespace {

// A sparse ridge is solved directly, to all its digits, unless that is much the slower.
constexpr double kUsualRidgePasses = 100, kFreeCycles = 5e6;

LeastSquaresFit fit_mean(const Source& source, const LeastSquaresObjective& objective) {
  const TargetSums::Result sums = checked_target_sums(source);
  LeastSquaresFit fit{Table::Zero(source.shape().columns + 1, objective.targets)};
  if (objective.has_intercept) fit.coefficients.bottomRows(1) = sums.means.transpose();
  fit.basis_coefficients = fit.coefficients;
  return fit;
}

LeastSquaresFit fit_directly(const Source& source, const LeastSquaresObjective& given,
                             const LeastSquaresOptions& options) {
  const LeastSquaresObjective objective = settled(source, given);
  const Index terms = objective.terms(source.shape().columns);
  if (!source.is_local() || source.shape().rows >= terms || terms <= thresholds.wide_columns)
    return fit_narrow(source, objective, options);
  return objective.degree == 1 ? fit_wide(source, objective, options).fit
                               : fit_wide_polynomial(source, objective, options);
}

LeastSquaresFit fit_polynomial(const Source& source, const LeastSquaresObjective& objective,
                               const LeastSquaresOptions& options) {
  std::optional<LeastSquaresFit> fit;
  try {
    fit = fit_directly(source, objective, options);
    if (fit->has_converged) return std::move(*fit);
  } catch (const NotFinite&) {
    // The powers overflow, or the data has a NaN that the next route will meet too.
  }
  if (std::optional<LeastSquaresFit> exact =
          fit_in_multiprecision(source, objective, options.effort))
    return std::move(*exact);
  if (!fit) throw NotFinite();
  if (fit->is_exact()) fit->gap = kInfinity;  // what is in doubt has no bound
  return std::move(*fit);
}

}  // namespace

TargetSums::Result checked_target_sums(const Source& source) {
  if (Columns::survey(source, {}).mean_weight == 0) throw NoWeight();
  TargetSums::Result sums = source.sum(TargetSums{});
  if (!sums.squares.allFinite()) throw NotFinite();
  return sums;
}

Index LeastSquaresObjective::terms(Index variables) const {
  const Index numeric = variables - size_of(linear);
  Index count = 1;
  for (Index power = 1; power <= degree; ++power) count = count * (numeric + power) / power;
  return degree == 0 ? 0 : count - 1 + size_of(linear);
}

LeastSquaresObjective settled(const Source& source, LeastSquaresObjective objective) {
  if (objective.ridge == 0 || !objective.standardizes || objective.deviations.size() > 0)
    return objective;
  const Index variables = source.shape().columns;
  if (objective.degree == 1) {
    objective.deviations = column_deviations(source);
  } else if (source.is_local() && source.shape().rows < objective.terms(variables)) {
    objective.deviations =
        column_deviations(source.transformed(objective.monomials(variables)).copied());
  } else {
    objective.deviations = Digest::of(source, objective).deviations();
  }
  return objective;
}

bool iterates(const Source& source, const LeastSquaresObjective& objective) {
  const Shape& shape = source.shape();
  if (objective.degree != 1) return false;
  if (objective.is_elastic_net()) return true;
  if (source.is_local() && !shape.is_sparse) return false;
  if (shape.columns > thresholds.direct_columns) return true;
  const Index size = std::min(shape.rows, shape.columns);
  const double passes =
      kUsualRidgePasses * static_cast<double>(shape.rows) * shape.product_cycles_per_row(1);
  return objective.ridge > 0 && source.is_local() &&
         thresholds.direct_price * Cholesky::cycles(size) >
             passes * static_cast<double>(objective.targets) + kFreeCycles;
}

LeastSquaresFit fit_least_squares(const Source& source, const LeastSquaresObjective& given,
                                  const LeastSquaresOptions& options, const Digest* digest) {
  // Local rows are cheap to read again, and refinement on them gives a direct solve its last
  // digits.
  if (digest && !given.is_elastic_net() && !source.is_local()) {
    LeastSquaresFit fit = fit_narrow(*digest->terms(given), digest->settled(given), options);
    // Only the rows can judge the directions that a polynomial's ridge drops.
    const bool drops =
        given.degree > 1 && given.ridge > 0 && fit.rank + 1 < fit.coefficients.rows();
    if (fit.is_exact() && fit.has_converged && !drops) return fit;
  }
  if (given.degree == 0) return fit_mean(source, given);
  if (!options.descent && iterates(source, given))
    return fit_elastic_net(source, given, options, digest);
  return given.degree > 1 && !options.descent ? fit_polynomial(source, given, options)
                                              : fit_directly(source, given, options);
}

}  // namespace vorofit
