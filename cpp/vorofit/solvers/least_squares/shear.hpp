// Products of correlated variables are nearly dependent: by the share of its spread that the others
// leave a variable, to the power of the degree. The polynomials in those remainders are the same
// ones, and their products are as distinct as those of independent variables.
#pragma once

#include "vorofit/matrix/matrix.hpp"

namespace vorofit {

// A Transform's shear that makes the variables of these rows uncorrelated, or none where that would
// gain little. It leaves out variables of few values, and those that others explain entirely.
Table find_shear(const Table& rows, Index degree);

}  // namespace vorofit
