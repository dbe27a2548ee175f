// The curvature models whose cost grows only linearly with the columns.
#pragma once

#include "vorofit/objective/curvature.hpp"

namespace vorofit {

constexpr Index kLowRank = 32;

std::unique_ptr<CurvatureModel> build_diagonal_model(const Objective& objective,
                                                     const Point& point);
std::unique_ptr<CurvatureModel> build_low_rank_model(const Objective& objective,
                                                     const Point& point);

}  // namespace vorofit
