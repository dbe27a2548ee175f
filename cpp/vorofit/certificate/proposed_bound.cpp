#include "vorofit/certificate/proposed_bound.hpp"

#include <cmath>
#include <optional>

#include "vorofit/certificate/dual_bound.hpp"
#include "vorofit/reductions/precise_columns.hpp"
#include "vorofit/reductions/proposal.hpp"

namespace vorofit {
namespace {

constexpr double kLargestTilt = 0.25;
constexpr double kSumRounding = 16 * kEpsilon;  // share of the terms' sizes

double spread(const Vector& values) { return values.maxCoeff() - values.minCoeff(); }

// Tilts change the surpluses by the Laplacian of the links. One class is grounded.
Cholesky laplacian_factor(Table links) {
  constexpr Index kTile = 32;  // whose transpose stays in cache
  const Index size = links.rows();
  Vector degrees = links.colwise().sum().transpose();
  for (Index k = 0; k < size; ++k) degrees += links.col(k);
  for (Index j = 0; j < size; j += kTile) {
    for (Index i = 0; i <= j; i += kTile) {
      auto upper = links.block(i, j, std::min(kTile, size - i), std::min(kTile, size - j));
      upper = -(upper + links.block(j, i, upper.cols(), upper.rows()).transpose()).eval();
    }
  }
  links.diagonal() = degrees;
  Index grounded;
  links.diagonal().maxCoeff(&grounded);
  links(grounded, grounded) *= 2;
  return Cholesky::with_jitter(links);
}

}  // namespace

ProposedBound bound_by_proposal(const Problem& problem, const Table& theta, const View& proposal) {
  const Rows& rows = problem.source.rows();
  const Penalty& penalty = problem.penalty;
  const Index last = problem.width() - 1;
  ProposedBound result{{theta}};
  Point& point = result.point;

  // Free intercepts demand that each class gets from the others as much as it gives them.
  Flows::Result flows = Flows{proposal, problem.labels}.over(rows);
  Vector tilts = Vector::Zero(problem.lines);
  std::optional<Cholesky> factor;
  if (penalty.has_free_intercept()) {
    if (!flows.links.allFinite()) return result;
    factor = laplacian_factor(std::move(flows.links));
    tilts = -flows.surpluses;
    factor->solve(tilts);
    if (!(spread(tilts) <= kLargestTilt) || !factor->held().empty() || !factor->is_faithful())
      return result;
  }

  point.precise = problem.cancelling_columns(theta);
  Divergence::Result found = Divergence{problem.predictor(point), proposal, tilts}.over(rows);
  Table& slopes = found.sums.gradient;
  take_precise_rows(found.sums.precise, point.precise, slopes);
  point.loss = found.sums.losses.sum();
  point.value = point.loss + penalty.value(theta);
  point.gradient = found.intercept_slopes.transpose() + penalty.ridge[last] * theta.row(last);

  // What rounding leaves undone would change no probability by more than this share of itself.
  double doubt = kSumRounding;
  if (factor) {
    Vector left = slopes.row(last),
           noise = 4 * kSumRounding * flows.outflows.cwiseProduct(hashed_vector(problem.lines));
    // A row's residuals add up to 0, and so do their errors.
    for (Vector* errors : {&left, &noise}) errors->array() -= errors->mean();
    factor->solve(left);
    factor->solve(noise);
    doubt += 2 * (spread(left) + spread(noise));
  }
  if (!(doubt <= kLargestTilt)) return result;

  const Index count = factor ? last : penalty.rows();
  const auto ridges = penalty.ridge.head(count).array();
  const Eigen::ArrayXd inverses = 1 / (2 * ridges);
  double of_ridge = 0;
  for (Index k = 0; k < problem.lines; ++k)
    of_ridge +=
        ((slopes.col(k).head(count).array() + ridges * theta.col(k).head(count).array()).square() *
         inverses)
            .sum();
  const double moved = flows.outflows.sum(), weight = problem.total_weight(),
               stiffness = (problem.columns->mean_squares.head(count).array() * inverses).sum(),
               divergence =
                   std::max(found.divergence, 0.0) + kSumRounding * 10 * (moved + point.loss);
  result.excess = (1 + 2 * doubt) * square(std::sqrt(divergence) + doubt * std::sqrt(2 * moved) +
                                           score_rounding(problem, point)) +
                  square(std::sqrt(of_ridge) + 2 * doubt * std::sqrt(weight * moved * stiffness));
  return result;
}

}  // namespace vorofit
