// Gradient descent with a fixed step, and momentum: v <- momentum v - step g, theta <- theta + v.
#pragma once

#include <functional>

#include "vorofit/problem/problem.hpp"

namespace vorofit {

struct DescentOptions {
  double step = kNotANumber;  // NaN: 1 / (a bound on the curvature), which is always safe
  Index most_steps = 0;
  double target_cost = -kInfinity;         // stop on reaching it
  std::function<void(Index)> report = {};  // called with the steps done, now and then
  double momentum = 0;
  bool keeps_path = false;
};

struct DescentReport {
  double step = 0;
  double start_cost = 0;
  std::vector<double> costs = {};  // after each step; they end at the first that is not finite
  double stable_step = 0;          // if the descent diverged, the bound under which it would not
  std::vector<double> path = {};   // if it is kept: theta at the start and after each step

  void add_to_path(const Table& theta) {
    path.insert(path.end(), theta.data(), theta.data() + theta.size());
  }

  // Sets stable_step if the costs rose at the end, and the step is too long for that to be
  // rounding.
  void judge(const std::function<double()>& curvature_bound, double momentum = 0);
};

inline double safe_step(double curvature_bound) {
  return curvature_bound > 0 ? 1 / curvature_bound : 1;
}

// Keeps a descent's loop interruptible and its progress reported, at no cost to a short step.
class Pace {
 public:
  Pace(const DescentOptions& options, double step_cycles);
  void after(Index steps) {
    if (steps >= next_ || steps == options_.most_steps) tick(steps);
  }

 private:
  void tick(Index steps);
  const DescentOptions& options_;
  const Index period_;
  Index next_ = period_;
};

// Row j of theta has the step times rates[j], and is then shrunk by the
// lasso. evaluate(theta, order) is Problem::evaluate or its like.
DescentReport descend(const std::function<Point(Table, Order)>& evaluate, double step_cycles,
                      const Vector& rates, const Vector& lassos, const DescentOptions& options,
                      Table& theta);

// The same with the step chosen and judged against `curvature_bound`, for a problem.
DescentReport descend(const Problem& problem, const Vector& rates, DescentOptions options,
                      Table& theta);

// On mean_loss, by the cheapest route that gives the same iterates.
DescentReport gradient_descent(const Source& source, Loss loss, const DescentOptions& options,
                               Table& theta);

}  // namespace vorofit
