// The two register tiles behind every dense product. With X stored by rows, X W is dots and X'R is
// combinations; stored by columns, the other way round. X'DX and Cholesky's updates are dots.
//
// `length` is at least kLanes. Lines `ahead` numbers after those of `right` are prefetched.
#pragma once

#include "vorofit/matrix/panel.hpp"

namespace vorofit {

// out[i][j] += sum over t < length of left[i][t] * right[j][t]
void add_dots(Lines left, Lines right, Index length, MutableLines out, Index ahead = 0);

// out[i][t] += sum over j of factors[i][j] * right[j][t], for t < length, in the order of j
void add_combinations(Lines factors, Lines right, Index length, MutableLines out, Index ahead = 0);

}  // namespace vorofit
