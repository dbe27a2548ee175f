// X'W(X theta - y) to about 32 digits: what iterative refinement needs to get past rounding.
#include "vorofit/matrix/polynomial.hpp"
#include "vorofit/objective/passes.hpp"

namespace vorofit {

Sums sum_precise_gradient(const Data& data, const Request& request) {
  const View& view = dense_matrix(data).view();
  const PolynomialBasis basis(view.columns, request.basis);
  const Index terms = basis.size(), targets = request.theta.cols(), block_rows = 64;
  const auto cycles = static_cast<double>(data.rows.count * (terms + 2) * (1 + targets));
  const Index stripes = count_stripes(cycles, 4 * request.theta.size());

  return sum_stripes(data.rows.count, block_rows, stripes, request.sum, [&](Range part) {
    Responses responses(data, -1, targets, block_rows);
    const Panel variables(view.columns, block_rows);
    std::vector<PreciseLanes> values(terms), totals((terms + 1) * targets);
    std::vector<Lanes> squares(targets);
    Prefetcher prefetcher;
    for_each_block(data.rows, part, block_rows, [&](Selection rows) {
      responses.load(rows);
      aim_past(view, rows, prefetcher);
      pack(view, rows, variables, &prefetcher);
      // Zeros could lie far outside the basis's interval, and overflow there.
      for (Index j = 0; j < view.columns && rows.count % kLanes != 0; ++j) {
        std::fill(variables[j] + rows.count, variables[j] + rows.padded(), variables[j][0]);
      }
      for (Index at = 0; at < rows.count; at += kLanes) {
        basis.evaluate<PreciseLanes>(variables, at,
                                     [&](Index t) -> PreciseLanes& { return values[t]; });
        for (Index target = 0; target < targets; ++target) {
          const auto coefficient = [&](Index t) {
            return PreciseLanes{broadcast(request.theta(t, target)),
                                broadcast(request.theta_low(t, target))};
          };
          PreciseLanes error =
              coefficient(terms) + PreciseLanes{-load(responses.targets()[target] + at)};
          for (Index t = 0; t < terms; ++t) error = error + values[t] * coefficient(t);
          error = normalised(error);
          const PreciseLanes residual = error * PreciseLanes{load(responses.weights() + at)};
          squares[target] += residual.high * error.high;
          PreciseLanes* gradient = &totals[target * (terms + 1)];
          for (Index t = 0; t < terms; ++t) gradient[t] = gradient[t] + values[t] * residual;
          gradient[terms] = gradient[terms] + residual;
        }
      }
    });

    PreciseTable gradient(Table::Zero(terms + 1, targets));
    Vector losses(targets);
    for (Index target = 0; target < targets; ++target) {
      losses[target] = sum(squares[target]) / 2;
      for (Index t = 0; t <= terms; ++t) {
        const PreciseLanes& lanes = totals[target * (terms + 1) + t];
        Precise total;
        for (Index lane = 0; lane < kLanes; ++lane)
          total = total + Precise{lanes.high[lane], lanes.low[lane]};
        gradient.add(t, target, total);
      }
    }
    return Sums{std::move(losses), {}, std::move(gradient.high), {std::move(gradient.low)}};
  });
}

}  // namespace vorofit
