#pragma once

#include "vorofit/solvers/least_squares/basis.hpp"

namespace vorofit {

// Newton's basis for several variables. Each variable's points start at its median: all products
// vanish at the first points, and a corner of the data's box has no rows near it. A few rows far
// from the rest are left out of the points, and get an Elimination. Many rows at one far place stay
// in.
void choose_multivariate_basis(const Extent::Result& extent, bool may_shear, Basis& chosen);

}  // namespace vorofit
