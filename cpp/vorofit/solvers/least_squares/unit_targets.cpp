#include "vorofit/solvers/least_squares/unit_targets.hpp"

#include <cmath>

#include "vorofit/prediction/batch.hpp"
#include "vorofit/routes.hpp"

namespace vorofit {
namespace {

constexpr double kLeastSignal = 1e3, kResolvedSignal = 1e5;  // over the rounding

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
    Vector norms = roots.norm() * columns.mean_squares.cwiseSqrt();
    if (columns.is_transformed()) norms.head(count).array() /= columns.transform.scale.array();
    roundings = kEpsilon * (norms.asDiagonal() * theta).colwise().norm();
  }

  Table residuals, coefficients;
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
  UnitTargetErrors errors{Table::Zero(size_of(chosen), given), std::vector(chosen.size(), true)};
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
    errors.has_converged &= found.has_converged;
    const CostTerms terms(source, objective, found, targets, roots);
    for (Index at = first; at < first + count; ++at) {
      const Index row = chosen[at], unit = given + at - first;
      if (roots[row] == 0) continue;
      const auto residuals = terms.residuals.col(unit), coefficients = terms.coefficients.col(unit);
      const double cost = residuals.squaredNorm() + objective.ridge * coefficients.squaredNorm();
      // At the exact optimum that is w (1 - leverage), and so is the row's own residual times w.
      const double rounding = terms.roundings[unit] + std::abs(cost / roots[row] + residuals[row]);
      errors.is_resolved[at] = std::sqrt(cost) > kResolvedSignal * rounding;
      const Vector crossed =
          terms.coefficients.leftCols(given).transpose().lazyProduct(coefficients);
      errors.residuals.row(at) =
          residuals.norm() > kLeastSignal * rounding
              ? Vector(-(terms.residuals.leftCols(given).transpose().lazyProduct(residuals) +
                         objective.ridge * crossed) /
                       cost)
              : Vector(-crossed * inverse_or_zero(coefficients.squaredNorm()));
    }
  }
  return errors;
}

}  // namespace vorofit
