#include "vorofit/solvers/line_search.hpp"

#include <algorithm>
#include <cmath>

#include "vorofit/solvers/tuning.hpp"

namespace vorofit {

using namespace tuning;

namespace {

constexpr double kLargestGrain = 0.01;  // in scores; more would let a runaway step excuse the next

// A length, with the change of the value there and the slope.
struct Trial {
  double length = 0, change = 0, slope = 0;
};

// Between a length that is too short and one that is too long.
double interpolate(const Trial& low, const Trial& high, int trials) {
  const double span = high.length - low.length, rise = high.change - low.change;
  if (low.length == 0) {
    // The minimum of the parabola through both values and the first slope.
    const double share = -span * low.slope / (2 * (rise - span * low.slope));
    const double least = std::pow(0.1, (trials + 1) / 2);
    return span * (share > least ? std::min(share, 0.5) : least);
  }
  // The slope has hardly changed so far, and then a saturated row turns wrong. That is a kink,
  // where the two tangents meet.
  const double share = (high.slope - rise / span) / (high.slope - low.slope);
  return low.length + span * (share > 0 && share < 1 && trials % 3 > 0 ? share : 0.5);
}

}  // namespace

std::optional<Step> search_line(const Problem& problem, const Point& start, const Table& direction,
                                double slope, Order order) {
  if (!(slope < 0)) return std::nullopt;
  const bool is_smooth = problem.penalty.is_smooth();
  int trials = 0;
  const auto try_length = [&](double length) {
    Point point = problem.evaluate(start.theta + length * direction, order);
    const double turn = (point.gradient - start.gradient).cwiseProduct(direction).sum();
    return Step{std::move(point), length, ++trials, 1 + turn / slope};
  };
  // Where terms cancel, rounding theta itself moves the value.
  const double moved =
      start.precise.empty()
          ? 0
          : std::min(2 * kEpsilon * problem.columns->in_scores(start.theta), kLargestGrain);
  const double grain = moved * moved * start.loss, noise = kValueNoise * start.value + grain;
  // Armijo's test; where the values are too close to tell, a slope that has shrunk (Hager and
  // Zhang, 2005).
  const auto is_lower = [&](const Step& step) {
    const double change = step.point.value - start.value;
    if (-step.length * slope > 10 * noise) return change <= kArmijoShare * step.length * slope;
    return change <= noise && (step.slope_ratio > -kOvershoot || -slope < grain);
  };

  Step step = try_length(1);
  if (is_lower(step)) {
    // Far from the minimum the curvature fades along the line, and a model's step falls short.
    const bool is_far = -slope > kFarShare * start.value && order < Order::shared_block;
    if (!is_smooth || step.slope_ratio <= (is_far ? kShortWhenFar : kShortWhenNear) ||
        -slope < grain)
      return step;
    const double secant = 1 / std::max(1 - step.slope_ratio, 1 / kMostExtension);
    Step longer =
        try_length(is_far ? std::clamp(secant, kLeastFarExtension, kMostFarExtension) : secant);
    return longer.point.value < step.point.value ? std::move(longer) : std::move(step);
  }

  std::optional<Step> best;
  for (Trial low{0, 0, slope}, high; trials < (best ? kMostWolfeTrials : kMostTrials);) {
    const Trial trial{step.length, step.point.value - start.value, step.slope_ratio * slope};
    if (is_lower(step)) {
      best = std::move(step);
      if (best->slope_ratio <= kShortWhenNear || -slope < noise) break;
      low = trial;
    } else {
      high = trial;
    }
    step = try_length(interpolate(low, high, trials));
  }
  return best;
}

}  // namespace vorofit
