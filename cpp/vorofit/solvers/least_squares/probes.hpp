// A true dependence among a polynomial's terms holds on a curve or surface through the rows, and
// not beside it. A direction that is as small there is one that the basis cannot resolve: outliers
// or distant clusters have made the terms so large that their rounding exceeds it.
#pragma once

#include "vorofit/matrix/matrix.hpp"

namespace vorofit {

// Whether any of these polynomials changes by less than its floor beside some row of a sample of X.
bool has_unresolved(const Table& sample, const Transform& basis, const Table& directions,
                    const Vector& floors);

}  // namespace vorofit
