// The check of a direct least-squares solve: X'Wr = ridge w, on scaled columns.
#pragma once

#include <algorithm>
#include <cmath>

#include "vorofit/types.hpp"

namespace vorofit {

// Of one target.
struct Residual {
  Vector gradient;  // X'W(X theta - y) + ridge theta, with an entry a column
  double cost;      // half the weighted squares, penalty included
  double rounding;  // the norm of what rounding may add to the fitted values
};

// What a move along the worst column, with the rounding, could still take off the worst target's
// cost.
class ResidualCheck {
 public:
  // `null_cost` is that of no columns at all. `norms` are the roots of the Hessian's diagonal, and
  // `noises` the norms of the noise in each column, which no fit has to follow.
  void add(const Residual& residual, const Vector& norms, const Vector& noises, double null_cost) {
    const Vector beyond_noise =
        (residual.gradient.cwiseAbs() - std::sqrt(2 * residual.cost) * noises).cwiseMax(0);
    const double worst =
        (norms.array() > 0).select(beyond_noise.cwiseQuotient(norms), 0).maxCoeff() +
        residual.rounding;
    if (worst == 0) return;
    const double excess = std::isnan(worst) ? kInfinity : worst * worst / 2;
    gap_ = std::max(gap_, excess / (residual.cost + kLeastCostShare * null_cost));
    of_null_cost_ = std::max(of_null_cost_, excess / null_cost);
  }

  // Relative to the cost.
  double gap() const { return gap_; }
  // If not, the solve goes on to a surer route.
  bool is_exact() const { return gap_ <= kExactGap; }
  // R^2 is right to eight digits. If not, and no route is left, the fit warns.
  bool is_acceptable() const { return of_null_cost_ <= kAcceptableGap; }

  static constexpr double kExactGap = 1e-13, kAcceptableGap = 1e-8;

 private:
  static constexpr double kLeastCostShare = 1e-8;  // an exact fit has no relative gap

  double gap_ = 0, of_null_cost_ = 0;
};

}  // namespace vorofit
