// The check of a direct least-squares solve: X'Wr = ridge w, on scaled columns.
#pragma once

#include "vorofit/types.hpp"

namespace vorofit {

// Of one target.
struct Residual {
  Vector gradient;  // X'W(X theta - y) + ridge theta, with an entry a column
  double cost;      // half the weighted squares, penalty included
  double rounding;  // the norm of what rounding may add to the fitted values
};

// The share of the cost that a move along the worst column, with the rounding, could still gain. A
// cost under 1e-8 of `null_cost`, that of no columns at all, counts as that much. `norms` are the
// roots of the Hessian's diagonal, and `noises` those of the noise in each column, which no fit has
// to follow.
inline double residual_gap(const Residual& residual, const Vector& norms, const Vector& noises,
                           double null_cost) {
  const Vector beyond_noise =
      (residual.gradient.cwiseAbs() - std::sqrt(2 * residual.cost) * noises).cwiseMax(0);
  const double worst = (norms.array() > 0).select(beyond_noise.cwiseQuotient(norms), 0).maxCoeff() +
                       residual.rounding;
  return worst == 0 ? 0 : worst * worst / 2 / (residual.cost + 1e-8 * null_cost);
}

// A solve above the first gap goes on to a surer route, and above the second, to a warning.
constexpr double kExactGap = 1e-13, kAcceptableGap = 1e-8;

}  // namespace vorofit
