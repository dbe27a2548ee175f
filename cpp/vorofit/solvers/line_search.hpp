#pragma once

#include <optional>

#include "vorofit/objective/objective.hpp"

namespace vorofit {

struct Step {
  Point point;
  double length;
  int cuts;            // trials before this one
  double slope_ratio;  // the slope at the new point over that at the old: 0 at the line's minimum
};

// A lower point along `direction`, where the objective starts with `slope` < 0; none if rounding
// hides any. `move(length)` gives theta. It may bend the line, and then `may_extend` is false.
std::optional<Step> search_line(const Objective& objective, const Point& start,
                                const Table& direction, double slope, bool may_extend,
                                const std::function<Table(double)>& move);

}  // namespace vorofit
