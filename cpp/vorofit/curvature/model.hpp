#pragma once

#include "vorofit/curvature/hessian.hpp"

namespace vorofit {

// A Hessian with its factor, which may have jitter.
struct FactoredHessian {
  Hessian hessian;
  Cholesky factor;

  // Without `may_resolve`, directions that rounding hides in the matrix get too short a step.
  FactoredHessian(Hessian exact, bool may_resolve)
      : hessian(std::move(exact)), factor(Cholesky::with_jitter(hessian.matrix())) {
    if (may_resolve && factor.smallest_pivot() < 100 * Cholesky::kLeastPivot)
      factor = hessian.resolved_factor();
  }
  FactoredHessian(Hessian exact, Cholesky of_matrix)
      : hessian(std::move(exact)), factor(std::move(of_matrix)) {}

  Table solve(const Table& gradient) const { return hessian.solve(factor, gradient); }
};

// A model of the smooth part's Hessian that can be solved with.
class CurvatureModel {
 public:
  virtual ~CurvatureModel() = default;
  // gradient <- H^-1 gradient
  virtual void solve(Table& gradient) const = 0;
  // The true Hessian of some rows, if the model is that.
  virtual const FactoredHessian* exact() const { return nullptr; }
};
using Model = std::unique_ptr<const CurvatureModel>;

// For an entry of theta, the curvature under which its own Newton step would move scores by more
// than a few units. Rows that are confidently wrong have slope but no curvature, and a column with
// only such rows would spoil a whole step. This floor vanishes at the minimum.
inline double least_curvature(const Problem& problem, const Point& point, Index j, Index k) {
  constexpr double kLongestMove = 4;
  if (problem.loss == Loss::squared) return 0;
  const double x = point.theta(j, k), slope = point.gradient(j, k);
  // A penalty's own pull is no sign of such rows.
  const double of_loss = slope - problem.penalty.ridge[j] * x;
  return problem.columns->usual_sizes[j] / kLongestMove *
         std::min(std::abs(problem.penalty.violation(j, x, slope)), std::abs(of_loss));
}

inline Table least_curvatures(const Problem& problem, const Point& point) {
  return Table::NullaryExpr(problem.width(), problem.lines, [&](Index j, Index k) {
    return least_curvature(problem, point, j, k);
  });
}

}  // namespace vorofit
