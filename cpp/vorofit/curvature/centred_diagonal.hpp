#pragma once

#include "vorofit/curvature/model.hpp"
#include "vorofit/reductions/moments.hpp"

namespace vorofit {

// The Hessian's diagonal once the intercept is eliminated, which centres each column on its mean
// weighted by curvature. The last row is the intercept's own.
struct CentredDiagonal {
  Table means, spreads;  // without the penalty

  CentredDiagonal(const Problem& problem, Moments::Result moments)
      : means(std::move(moments.sums)), spreads(std::move(moments.squares)) {
    const Penalty& penalty = problem.penalty;
    const Index last = means.rows() - 1;
    for (Index k = 0; k < means.cols(); ++k) {
      const double total = problem.factor * means(last, k),
                   inverse = problem.factor * penalty.has_intercept *
                             inverse_or_zero(total + penalty.ridge[last]);
      auto spread = spreads.col(k).array();
      spread =
          problem.factor * (spread - means.col(k).array().square() * inverse).max(1e-12 * spread);
      means.col(k) *= inverse;
      means(last, k) = 0;
      spreads(last, k) = penalty.has_intercept ? total : kInfinity;
    }
  }

  Table inverses(const Penalty& penalty) const {
    const auto curvatures = (spreads.colwise() + penalty.ridge).array();
    return (curvatures > 1e-290).select(curvatures.inverse(), 0);
  }
};

// Takes the gradient to the centred columns, lets `solve` make a step of it, and takes that back.
template <class Solve>
void solve_centred(const Table& means, Table& gradient, const Solve& solve) {
  const Index last = gradient.rows() - 1;
  for (Index k = 0; k < gradient.cols(); ++k)
    gradient.col(k) -= double{gradient(last, k)} * means.col(k % means.cols());
  solve();
  for (Index k = 0; k < gradient.cols(); ++k)
    gradient(last, k) -= means.col(k % means.cols()).dot(gradient.col(k));
}

}  // namespace vorofit
