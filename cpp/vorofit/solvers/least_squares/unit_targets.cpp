#include "vorofit/solvers/least_squares/unit_targets.hpp"

#include <cmath>

#include "vorofit/matrix/kernels.hpp"
#include "vorofit/prediction/batch.hpp"
#include "vorofit/routes.hpp"

namespace vorofit {
namespace {

constexpr double kLeastSignal = 1e2;  // over the rounding

// The terms of the least cost, with a column a target.
struct CostTerms {
  CostTerms(const Source& source, const LeastSquaresObjective& objective,
            const LeastSquaresFit& fit, const Table& targets, const Vector& roots) {
    const Source terms = source.transformed(fit.basis);
    const Table& theta = fit.basis_coefficients;
    const Index count = terms.shape().columns;
    residuals = multiply(*terms.rows().matrix, theta);
    residuals = roots.asDiagonal() * ((residuals.rowwise() + theta.row(count)) - targets);
    coefficients = fit.coefficients.topRows(count);
    if (objective.ridge > 0 && objective.deviations.size() > 0)
      coefficients.array().colwise() *= objective.deviations.head(count).array();
    const Columns columns = Columns::survey(terms, {});
    norms = roots.norm() * columns.mean_squares.cwiseSqrt();
    if (columns.is_transformed()) norms.head(count).array() /= columns.transform.scale.array();
    roundings = kEpsilon * (norms.asDiagonal() * theta).colwise().norm();
  }

  // The dummy that is 1 in a unit target's row alone, or -1. Without that row its coefficient is 0,
  // and if no others can stand in for it, they stay as they are.
  Index only_level(const LeastSquaresObjective& objective, const LeastSquaresFit& fit, Index unit,
                   double root) const {
    if (objective.ridge > 0 || fit.rank < coefficients.rows()) return -1;
    for (const Index j : objective.linear) {
      if (std::abs(coefficients(j, unit) - 1) < 1e-3 && fit.basis.shift[j] == 0 &&
          std::abs(norms[j] / root - 1) < 1e-12)
        return j;
    }
    return -1;
  }

  Table residuals, coefficients;
  Vector norms;      // of the terms
  Vector roundings;  // the norms of those in the residuals
};

}  // namespace

UnitTargetErrors leave_out_by_unit_targets(const Source& source,
                                           const LeastSquaresObjective& objective,
                                           const Indices& chosen, const FitOfTargets& fit) {
  note(Route::unit_targets);
  const Index rows = source.shape().rows, given = objective.targets,
              longest = std::max(rows, objective.terms(source.shape().columns)),
              batch = std::max<Index>(thresholds.unit_target_numbers / longest, 1);
  const Vector roots = source.weights().cwiseSqrt();
  UnitTargetErrors errors{Table::Zero(size_of(chosen), given), Vector::Zero(size_of(chosen))};
  for (Index first = 0; first < size_of(chosen); first += batch) {
    const Index count = std::min(batch, size_of(chosen) - first);
    Table targets = Table::Zero(rows, given + count);
    targets.leftCols(given) = as_table(DenseMatrix(source.rows().targets));
    for (Index at = 0; at < count; ++at) targets(chosen[first + at], given + at) = 1;
    Rows with_units = source.rows();
    with_units.targets = view_of(targets);
    LeastSquaresObjective of_all = objective;
    of_all.targets = targets.cols();
    const LeastSquaresFit found = fit(Source(with_units), of_all);
    errors.is_sure &= found.has_converged;
    const CostTerms terms(source, objective, found, targets, roots);
    const Vector usual =
        terms.residuals.leftCols(given).colwise().norm() / std::sqrt(static_cast<double>(rows));
    // At the exact optimum, b'b among the unit targets is minus their weighted residuals at the
    // rows.
    const Indices own(chosen.begin() + first, chosen.begin() + first + count);
    const Table of_units = terms.residuals.rightCols(count),
                penalised = terms.coefficients.rightCols(count);
    Table mismatches = inner_products(of_units, of_units);
    if (objective.ridge > 0) mismatches += objective.ridge * inner_products(penalised, penalised);
    mismatches = Vector(roots(own)).unaryExpr(&inverse_or_zero).asDiagonal() * mismatches +
                 of_units(own, Eigen::indexing::all);
    for (Index at = first; at < first + count; ++at) {
      const Index row = chosen[at], unit = given + at - first;
      if (roots[row] == 0) continue;
      const auto residuals = terms.residuals.col(unit), coefficients = terms.coefficients.col(unit);
      const double cost = residuals.squaredNorm() + objective.ridge * coefficients.squaredNorm();
      const double rounding = terms.roundings[unit] + mismatches.col(at - first).norm();
      if (const Index level = terms.only_level(objective, found, unit, roots[row]); level >= 0) {
        errors.residuals.row(at) = -terms.coefficients.row(level).head(given);
        continue;
      }
      const Vector crossed =
          terms.coefficients.leftCols(given).transpose().lazyProduct(coefficients);
      errors.residuals.row(at) =
          residuals.norm() > kLeastSignal * rounding
              ? Vector(-(terms.residuals.leftCols(given).transpose().lazyProduct(residuals) +
                         objective.ridge * crossed) /
                       cost)
              : Vector(-crossed * inverse_or_zero(coefficients.squaredNorm()));
      // Under a ridge, a and b may be nearly orthogonal, so that a'b has fewer digits than b.
      const auto sizes =
          errors.residuals.row(at).transpose().array().abs() * roots[row] + usual.array();
      const double of_product =
          (sizes > 0).select(usual.array() / sizes, 0).maxCoeff() * roots[row] / cost;
      errors.uncertainties[at] = found.may_hide_direction
                                     ? kInfinity
                                     : rounding * std::max(1 / std::sqrt(cost), of_product);
    }
  }
  return errors;
}

}  // namespace vorofit
