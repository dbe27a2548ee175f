#pragma once

#include "vorofit/certificate/residual.hpp"
#include "vorofit/problem/problem.hpp"

namespace vorofit {

// Conjugate gradients on the normal equations of one target, until the gradient is no more than its
// own rounding. The point has its gradient.
ResidualCheck iterate_to_rounding(const Problem& problem, Point& point);

}  // namespace vorofit
