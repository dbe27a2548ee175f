// The two register tiles behind every dense product. With X stored by rows, X W is dots and X'R is
// combinations; stored by columns, the other way round. X'DX and Cholesky's updates are dots.
// `length` is at least kLanes.
#pragma once

#include "vorofit/matrix/panel.hpp"
#include "vorofit/matrix/prefetcher.hpp"

namespace vorofit {

// out[i][j] += sum over t < length of left[i][t] * right[j][t]
void add_dots(const Lines& left, const Lines& right, Index length, const MutableLines& out,
              Prefetcher* prefetcher = nullptr);

// out[i][t] += sum over j of factors[i][j] * right[j][t], for t < length, in the order of j
void add_combinations(const Lines& factors, const Lines& right, Index length,
                      const MutableLines& out, Prefetcher* prefetcher = nullptr);

// Makes square lines symmetric, from the start of each line up to the diagonal.
void mirror_upper(const MutableLines& square);

}  // namespace vorofit
