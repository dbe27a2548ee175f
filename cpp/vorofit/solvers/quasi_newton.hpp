#pragma once

#include "vorofit/solvers/options.hpp"

namespace vorofit {

// L-BFGS whose starting matrix is a curvature model, rebuilt when that pays: at every step, it is
// Newton's method. With an absolute penalty it keeps to one orthant a step, on a diagonal model.
// Moves point.theta to the minimum. A point without a gradient is a mere guess, which the minimum
// of a sample of the rows may replace.
Summary minimise_quasi_newton(const Objective& objective, const Options& options, Point& point);

// The step for Objective::on_sample that leaves enough rows for a useful fit, or 1.
Index sample_step(const Objective& objective);

}  // namespace vorofit
