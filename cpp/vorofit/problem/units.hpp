// The way between a problem's theta and the user's coefficients.
#pragma once

#include "vorofit/matrix/double_double.hpp"
#include "vorofit/problem/problem.hpp"

namespace vorofit {

struct UserCoefficients {
  Table theta;
  // How far rounding moved each intercept from the one that gives the problem's scores. The other
  // coefficients are only scaled by powers of two.
  Vector intercept_errors;
};

// The free intercepts of softmax are given a mean of 0.
UserCoefficients to_user(const Problem& problem, const Table& theta);
Table from_user(const Problem& problem, Table theta);

// What a penalty measures for each row of theta: the user's coefficient, times its column's
// standard deviation if those are given. It is 0 for the intercept.
Vector penalty_units(const Columns& columns, const Vector& deviations);

}  // namespace vorofit
