#pragma once

#include "vorofit/types.hpp"

namespace vorofit {

// The x that minimises gradient . (x - start) + (x - start)' H (x - start) / 2 + corners . |x|,
// given the upper triangle of H. Entries at a corner are exactly 0.
Vector solve_lasso(Table hessian, Vector gradient, const Vector& start, const Vector& corners);

}  // namespace vorofit
