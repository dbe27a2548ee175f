#pragma once

#include <optional>

#include "vorofit/problem/problem.hpp"

namespace vorofit {

struct Step {
  Point point;
  double length;
  int trials;
  double slope_ratio;  // the slope at the new point over that at the old: 0 at the line's minimum
};

// A point that meets the weak Wolfe conditions, or at least a lower one, along `direction`, where
// the objective starts with `slope` < 0; none if rounding hides any. A full step to -theta lands
// exactly on 0.
std::optional<Step> search_line(const Problem& problem, const Point& start, const Table& direction,
                                double slope, Order order = Order::gradient);

}  // namespace vorofit
