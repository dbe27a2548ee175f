#pragma once

#include "vorofit/solvers/options.hpp"

namespace vorofit {

// For an absolute penalty. Each iteration takes the columns that are in use or most want to be,
// and minimises the objective's quadratic model on them; where their Hessian would cost too much,
// it runs the quasi-Newton solver on them instead.
Summary minimise_proximal_newton(const Objective& objective, const Options& options, Point& point);

}  // namespace vorofit
