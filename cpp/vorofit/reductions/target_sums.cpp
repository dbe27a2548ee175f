#include "vorofit/reductions/target_sums.hpp"

#include "vorofit/reductions/responses.hpp"

namespace vorofit {

TargetSums::Result TargetSums::over(const Rows& rows) const {
  constexpr Index kBlockRows = 256;
  const Index targets = rows.targets.columns;
  Responses responses(rows, {}, targets, kBlockRows);
  Result total{0, Vector::Zero(targets), Vector::Zero(targets)}, part = total;
  Eigen::ArrayX<bool> is_lost = Eigen::ArrayX<bool>::Zero(targets);
  for_each_block(rows.selection(), {0, rows.count()}, kBlockRows, [&](Selection own) {
    responses.load(own);
    const Eigen::Map<const Eigen::ArrayXd> weights(responses.weights(), own.count);
    Index heaviest;
    weights.maxCoeff(&heaviest);
    part.weight = weights.sum();
    for (Index k = 0; k < targets; ++k) {
      // From one of its own values, so that a constant target has exactly no squares.
      const Eigen::Map<const Eigen::ArrayXd> y(responses.targets()[k], own.count);
      part.means[k] =
          y[heaviest] + (weights * (y - y[heaviest])).sum() * inverse_or_zero(part.weight);
      part.squares[k] = (weights * (y - part.means[k]).square()).sum();
      if (part.squares[k] < kLeastSquares && (weights * (y - part.means[k]).abs()).maxCoeff() > 0)
        is_lost[k] = true;
    }
    total.merge(part);
  });
  if ((is_lost && total.squares.array() < kLeastSquares).any()) throw NotFinite();
  return total;
}

}  // namespace vorofit
