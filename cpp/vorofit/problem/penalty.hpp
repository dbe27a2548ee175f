#pragma once

#include <algorithm>
#include <cmath>

#include "vorofit/types.hpp"

namespace vorofit {

// The sum over the entries x of theta of ridge[j] x^2 / 2 + lasso[j] |x|, where j is x's row.
struct Penalty {
  Vector ridge, lasso;
  bool has_intercept = true;  // if not, the last row of theta stays 0
  bool is_positive = false;   // the entries that have a lasso, however slight, may not be negative

  static Penalty none(Index columns, bool has_intercept) {
    return {Vector::Zero(columns + 1), Vector::Zero(columns + 1), has_intercept};
  }

  // On units[j] * x. The constraint needs some lasso to act through.
  static Penalty in_units(const Vector& units, double ridge, double lasso, bool has_intercept,
                          bool is_positive = false) {
    Penalty penalty{(ridge * units).cwiseProduct(units), lasso * units, has_intercept, is_positive};
    auto of_columns = penalty.lasso.head(units.size() - 1);
    if (lasso > 0 || is_positive)
      of_columns = of_columns.cwiseMax(std::numeric_limits<double>::min());
    return penalty;
  }

  // A lasso is on every column or on none.
  bool is_smooth() const { return lasso[0] == 0; }
  bool only_constrains() const { return lasso.maxCoeff() <= std::numeric_limits<double>::min(); }
  bool is_none() const { return ridge[0] == 0 && is_smooth() && ridge.maxCoeff() == 0; }
  bool is_free(Index j) const { return ridge[j] == 0 && lasso[j] == 0; }
  bool has_free_intercept() const { return has_intercept && is_free(ridge.size() - 1); }
  // The rows of theta that can move.
  Index rows() const { return ridge.size() - !has_intercept; }

  // How hard a slope of the smooth part draws an entry away from 0, on a side that it may take.
  double pull(Index j, double slope) const {
    return is_positive && lasso[j] > 0 ? -slope : std::abs(slope);
  }
  // The nearest number to v that is a slope of the lasso at 0.
  double within_lasso(Index j, double v) const {
    return pull(j, -v) > lasso[j] ? std::copysign(lasso[j], v) : v;
  }

  double value(const Table& theta) const {
    double total = 0;
    for (Index k = 0; k < theta.cols(); ++k) {
      const auto x = theta.col(k).array();
      total += (ridge.array() * x * x).sum() / 2;
      if (!is_smooth()) total += (lasso.array() * x.abs()).sum();
    }
    return total;
  }

  // The d that minimises slope d + curvature d^2 / 2 + lasso[j] |x + d|: the prox, less x. The
  // ridge is smooth, so solvers count it with the loss. Without curvature, x can only go to 0.
  double proximal_step(Index j, double x, double slope, double curvature) const {
    const double at_zero = slope - curvature * x;
    if (pull(j, at_zero) <= lasso[j] && lasso[j] > 0) return -x;
    return curvature > 1e-290 ? -(slope - std::copysign(lasso[j], at_zero)) / curvature : 0;
  }

  // slope d + lasso[j] (|x + d| - |x|), without cancellation.
  double linear_change(Index j, double x, double slope, double d) const {
    const double side = std::copysign(lasso[j], x + d != 0 ? x + d : x);
    return (slope + side) * d + (side * x - lasso[j] * std::abs(x));
  }

  // The c nearest 0 at which x - c has the least penalty, for row j of a softmax theta.
  double best_shift(Index j, Vector x) const {
    std::sort(x.begin(), x.end());
    const auto count = static_cast<double>(x.size());
    const double mean = x.mean();
    double low = -kInfinity;
    for (Index below = 0; below <= x.size(); low = x[std::min(below++, x.size() - 1)]) {
      // Between two entries, the slope in c is ridge * count * (c - mean) + tilt.
      const double tilt = lasso[j] * (2 * static_cast<double>(below) - count),
                   high = below < x.size() ? x[below] : kInfinity;
      const double root = ridge[j] > 0 ? mean - tilt / (ridge[j] * count)
                          : tilt != 0  ? -tilt * kInfinity
                                       : 0;
      if (root <= high) return std::max(root, low);
    }
    return 0;
  }

  // The subgradient of least size at x, where the smooth part has `slope`. It is 0 at the minimum.
  double violation(Index j, double x, double slope) const {
    return slope + (x != 0 ? std::copysign(lasso[j], x) : within_lasso(j, -slope));
  }

  // How far the dual variable v = ridge x - slope may lie outside the domain of the conjugate.
  double infeasibility(Index j, double slope, double doubt = 0) const {
    return ridge[j] > 0 ? 0 : std::max(pull(j, slope) + doubt - lasso[j], 0.0);
  }

  // penalty(x) + conjugate(v) - v x, for that v once it is within the domain, in a form that does
  // not cancel.
  double fenchel_gap(Index j, double x, double slope) const {
    const double within = within_lasso(j, ridge[j] * x - slope);
    const double of_lasso = lasso[j] * std::abs(x) - within * x, beyond = slope + within;
    return ridge[j] > 0 ? of_lasso + beyond * (beyond / (2 * ridge[j])) : of_lasso;
  }
};

// Softmax ignores a shift common to all classes, and a ridge wants none.
inline void remove_common_shift(Table& theta) {
  if (theta.cols() > 1) theta.colwise() -= theta.rowwise().mean().eval();
}

}  // namespace vorofit
