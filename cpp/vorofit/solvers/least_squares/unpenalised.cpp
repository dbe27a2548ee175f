#include "vorofit/solvers/least_squares/unpenalised.hpp"

#include "vorofit/certificate/certificate.hpp"
#include "vorofit/curvature/diagonal_model.hpp"
#include "vorofit/curvature/ladder.hpp"
#include "vorofit/matrix/conjugate_gradients.hpp"
#include "vorofit/solvers/conjugate_steps.hpp"

namespace vorofit {

using namespace tuning;

namespace {

// The same curvature for all but the stiff columns. Every step then lies in the span of the rows,
// so that of many minima the shortest is found.
Model uniform_model(const Problem& problem, const Point& point) {
  CentredDiagonal diagonal(problem, problem.moments(point));
  auto spreads = diagonal.spreads.col(0).head(problem.shape().columns);
  Vector usual = spreads;
  usual(problem.columns->stiff).setZero();
  spreads = spreads.cwiseMax(usual.maxCoeff());
  return diagonal_model(problem.penalty, std::move(diagonal));
}

Vector column_norms(const Problem& problem) {
  Vector norms = (problem.total_weight() * problem.columns->mean_squares).cwiseSqrt();
  norms.tail(1) *= problem.penalty.has_intercept;
  return norms;
}

// The norm of what rounding adds to the fitted values. The target is about 1.
double fitted_rounding(const Problem& problem, const Table& theta) {
  return kEpsilon *
         (column_norms(problem).cwiseProduct(theta).norm() + std::sqrt(problem.total_weight()));
}

// Each round starts again from the true gradient. Returns whether that has fallen to its rounding.
bool iterate(const Problem& problem, const CurvatureModel& model, Point& point) {
  const Vector norms = column_norms(problem),
               inverses = norms.cwiseAbs2().unaryExpr(&inverse_or_zero);
  for (double before = kInfinity;;) {
    const double size = point.gradient.cwiseAbs2().col(0).dot(inverses),
                 goal = square(kRoundingMargin * fitted_rounding(problem, point.theta)) / size;
    if (!(goal < 1 && size < before / kLeastRoundGain)) return goal >= 1;
    before = size;
    // Along dependent columns the residual is noise, and it rises again once that is all.
    Vector best = Vector::Zero(norms.size());
    double least = 1;
    Index products = 0, at_least = 0;
    solve_normal_equations(problem, model, point,
                           [&](const Table& so_far, const Table&, double left) {
                             if (++products; left < least)
                               std::tie(best, least, at_least) = std::tie(so_far, left, products);
                             return left <= std::max(goal, kSolvedResidual) ||
                                    products > 2 * at_least + kPatientProducts;
                           });
    Point next = problem.evaluate(point.theta + best);
    if (!(next.value <= point.value * (1 + kValueNoise))) return false;
    point = std::move(next);
  }
}

ResidualCheck check_of(const Problem& problem, const Point& point) {
  const Vector norms = column_norms(problem);
  ResidualCheck check;
  check.add(
      {point.gradient, point.loss,
       fitted_rounding(problem, point.theta) + problem.data_error * std::sqrt(2 * point.loss)},
      norms, norms.cwiseProduct(problem.columns->noise_shares), problem.total_weight() / 2);
  return check;
}

}  // namespace

ResidualCheck iterate_to_rounding(const Problem& problem, Point& point) {
  if (problem.shape().rows < problem.shape().columns &&
      iterate(problem, *uniform_model(problem, point), point))
    return check_of(problem, point);
  // The largest columns, which may be nearly dependent, get their exact Hessian.
  const Indices entries =
      most_entries(problem, point, std::max(kBlockPasses * problem.pass_cycles(), kBlockCycles));
  iterate(problem, *build_model(problem, problem, point, Level::diagonal, 0, entries), point);
  return check_of(problem, point);
}

}  // namespace vorofit
