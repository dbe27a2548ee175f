#include "vorofit/solvers/line_search.hpp"

#include <algorithm>
#include <cmath>

namespace vorofit {

std::optional<Step> search_line(const Objective& objective, const Point& start,
                                const Table& direction, double slope, bool may_extend,
                                const std::function<Table(double)>& move) {
  const Sum sum = may_extend ? objective.usual_sum() : Sum::gradient;
  const auto try_length = [&](double length, int cuts) {
    Point point = objective.evaluate(move(length), sum);
    const double turn = (point.gradient - start.gradient).cwiseProduct(direction).sum();
    return Step{std::move(point), length, cuts, 1 + turn / slope};
  };
  const double noise = 1e-13 * start.value;
  double length = 1;
  for (int trial = 0; trial < 24; ++trial) {
    Step step = try_length(length, trial);
    const double change = step.point.value - start.value;
    // Armijo's test; where the values are too close to tell, a slope that has shrunk.
    const bool is_lower = -length * slope > 10 * noise ? change <= 1e-4 * length * slope
                                                       : change <= noise && step.slope_ratio > -0.9;
    if (!is_lower) {
      // The minimum of the parabola through both values and the first slope.
      const double shrink = -length * slope / (2 * (change - length * slope));
      const double least = std::pow(0.1, 1 + trial / 2);
      length *= shrink > least ? std::min(shrink, 0.5) : least;
      continue;
    }
    // Far from the minimum the curvature fades along the line, and a model's step falls short.
    const bool is_far = -slope > 0.05 * start.value && sum == Sum::gradient;
    const bool falls_short = step.slope_ratio > (is_far ? 0.25 : 0.9);
    if (!may_extend || trial > 0 || !falls_short) return step;
    const double secant = 1 / std::max(1 - step.slope_ratio, 1e-4);
    Step longer = try_length(is_far ? std::clamp(secant, 2.2, 4.0) : secant, 0);
    return longer.point.value < step.point.value ? std::move(longer) : std::move(step);
  }
  return std::nullopt;
}

}  // namespace vorofit
