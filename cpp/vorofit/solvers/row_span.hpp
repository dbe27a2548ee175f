#pragma once

#include "vorofit/solvers/options.hpp"

namespace vorofit {

// With more columns than rows and a ridge, the minimum lies in the span of the rows. Writing
// X X' = R'R gives the same problem on the square matrix R', whatever the number of columns.

// The passes that it costs to get R; infinity where that route does not apply.
double row_span_passes(const Objective& objective);

// Sets theta to the minimum, up to the rounding in X X'. On entry its intercepts are a guess.
Summary minimise_in_row_span(const Objective& objective, const Options& options, Table& theta);

}  // namespace vorofit
