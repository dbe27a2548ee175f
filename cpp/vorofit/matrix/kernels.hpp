// The two register tiles behind every dense product. With X stored by rows, X W is dots and X'R is
// combinations; stored by columns, the other way round. X'DX and Cholesky's updates are dots.
// `length` is at least kLanes.
#pragma once

#include "vorofit/matrix/panel.hpp"
#include "vorofit/matrix/prefetcher.hpp"

namespace vorofit {

// Number is double or float. It is given rather than deduced, so that any lines of doubles convert.
template <class Number>
using RightLines = std::common_type_t<LinesOf<const Number>>;

// out[i][j] += sum over t < length of left[i][t] * right[j][t]
template <class Number = double>
void add_dots(const Lines& left, const RightLines<Number>& right, Index length,
              const MutableLines& out, Prefetcher* prefetcher = nullptr);

// out[i][t] += sum over j of factors[i][j] * right[j][t], for t < length, in the order of j
template <class Number = double>
void add_combinations(const Lines& factors, const RightLines<Number>& right, Index length,
                      const MutableLines& out, Prefetcher* prefetcher = nullptr);

// left' right and left right, for tables of any size, on all threads.
Table inner_products(const Table& left, const Table& right);
Table multiply_tables(const Table& left, const Table& right);

Table transposed(const Eigen::Ref<const Table>& table);  // this too answers Ctrl-C

// Makes square lines symmetric, from the start of each line up to the diagonal.
void mirror_upper(const MutableLines& square);

}  // namespace vorofit
