// What the normal equations may have got wrong, where the check of the residual cannot see it.
#pragma once

#include "vorofit/solvers/least_squares/normal_equations.hpp"

namespace vorofit {

// `null` is the null space of the equations, with a row for the constant.
Doubts doubts_of(const NormalEquations& equations, const Table& null);

// With several variables, outliers can make the terms of the basis so large that their rounding
// exceeds all that a dropped direction's monomials could add to usual rows.
bool may_hide_direction(const NormalEquations& equations, const Table& null);

}  // namespace vorofit
