// Leja's points: each is the one farthest from those before it, by the product of the distances.
// Products of (x - point) over them stay well conditioned however the data is spread, where a fixed
// basis such as Chebyshev's cannot tell a cluster's points apart once one outlier sets the
// interval.
#pragma once

#include "vorofit/matrix/panel.hpp"

namespace vorofit {

// Writes `count` of the `size` candidates, starting with `first` or else the largest; once they are
// used up they repeat. `candidates` and `scratch` have room for whole registers. NaN is never
// chosen.
void choose_leja_points(double* candidates, Index size, double* scratch, Index count,
                        double* chosen, double first = kNotANumber);

// For each k < count - 1, the power of two s_k for which the product of (x - points[i]) s_i over
// i <= k is near 1 at points[k + 1], where it is largest.
Vector leja_scales(const Vector& points);

}  // namespace vorofit
