#include "vorofit/solvers/least_squares/watched.hpp"

#include "vorofit/certificate/residual.hpp"
#include "vorofit/solvers/eigenvalue.hpp"

namespace vorofit {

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

Table descend_quadratic(const KnownQuadratic& cost, const Vector& rates,
                        const LeastSquaresOptions& options, LeastSquaresFit& fit) {
  const auto evaluate = [&](Table theta, Order) {
    const Table distance = theta - cost.best, gradient = cost.multiply(distance);
    const double value = cost.minimum + std::abs(distance.cwiseProduct(gradient).sum()) / 2;
    return Point{std::move(theta), value, value, gradient};
  };
  const Vector roots = rates.cwiseSqrt();
  const double bound = largest_eigenvalue(rates.size(), [&](const Vector& vector) -> Vector {
    return roots.cwiseProduct(cost.multiply(roots.cwiseProduct(vector)));
  });
  Table theta = Table::Zero(rates.size(), cost.best.cols());
  descend_to_minimum(
      options, cost.minimum, evaluate(theta, Order::value).value,
      [&](DescentOptions descent) {
        if (std::isnan(descent.step)) descent.step = safe_step(bound);
        DescentReport run = descend(evaluate, 300 + cost.multiply_cycles, rates,
                                    Vector::Zero(rates.size()), descent, theta);
        run.judge([&] { return bound; });
        return run;
      },
      fit);
  return theta - cost.best;
}

}  // namespace vorofit
