#pragma once

#include "vorofit/curvature/model.hpp"

namespace vorofit {

constexpr Index kLowRank = 32;

// Columns that share a few factors give the Hessian a few eigenvalues far above the rest, and
// L-BFGS takes hundreds of steps to learn them. With Y = H V for kLowRank directions V, Nystrom's
// approximation Y (V'Y)^-1 Y' holds those, and a diagonal holds what remains. One for all classes.
Model low_rank_model(const Problem& problem, const Point& point);

}  // namespace vorofit
