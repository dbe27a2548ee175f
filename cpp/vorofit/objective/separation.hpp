#pragma once

#include "vorofit/objective/objective.hpp"

namespace vorofit {

// Whether, at the end of an unpenalised fit, some direction moves only rows that are predicted with
// certainty. Single columns are always tried; their combinations if the Hessian looks singular.
bool has_saturated_direction(const Objective& objective, const Point& point, bool is_near_singular);

}  // namespace vorofit
