// Far from the origin, small changes of a polynomial near the data are huge ones of its monomials.
// The ridge on each monomial is then like a far row, and swamps the Gram matrix as one would.
#pragma once

#include "vorofit/solvers/least_squares/normal_equations.hpp"

namespace vorofit {

// Those terms after an Elimination at the monomials; none if the settled ridge is not steep. They
// refer to the given ones.
std::unique_ptr<Terms> terms_for_steep_ridge(const Terms& terms,
                                             const LeastSquaresObjective& objective);

}  // namespace vorofit
