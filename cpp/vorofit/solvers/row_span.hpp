#pragma once

#include "vorofit/solvers/solver.hpp"

namespace vorofit {

// With more columns than rows and a ridge, the minimum lies in the span of the rows. Writing
// X X' = R'R gives the same problem on the square matrix R', whatever the number of columns.
// Where that pays, moves the point to about that minimum. Returns the iterations used.
double start_in_row_span(const Problem& problem, const Gaps& goal, double most_iterations,
                         Point& point);

}  // namespace vorofit
