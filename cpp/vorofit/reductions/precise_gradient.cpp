#include "vorofit/reductions/precise_gradient.hpp"

#include "vorofit/matrix/polynomial.hpp"
#include "vorofit/matrix/stored_rows.hpp"
#include "vorofit/reductions/responses.hpp"

namespace vorofit {

PreciseGradient::Result PreciseGradient::over(const Rows& rows) const {
  const StoredRows stored(*rows.matrix);
  const PolynomialBasis polynomials(stored.columns, basis);
  const Index terms = polynomials.size(), targets = theta.high.cols(), block_rows = 64;
  const auto cycles = static_cast<double>(rows.count() * (terms + 2) * (1 + targets));
  const Index partial_numbers = 4 * theta.high.size(),
              stripes = count_stripes(cycles, partial_numbers);

  return sum_stripes(
      rows, block_rows, stripes,
      [&](Range part) {
        Responses responses(rows, {}, targets, block_rows);
        const Panel variables(stored.columns, block_rows);
        std::vector<PreciseLanes> values(terms), totals((terms + 1) * targets);
        std::vector<Lanes> squares(targets);
        Prefetcher prefetcher;
        for_each_block(rows.selection(), part, block_rows, [&](Selection own) {
          responses.load(own);
          stored.copy(own, {0, stored.columns}, variables, &prefetcher);
          // Zeros could lie far outside the basis's interval, and overflow there.
          for (Index j = 0; j < stored.columns && own.count % kLanes != 0; ++j) {
            std::fill(variables[j] + own.count, variables[j] + own.padded(), variables[j][0]);
          }
          for (Index at = 0; at < own.count; at += kLanes) {
            polynomials.evaluate<PreciseLanes>(variables, at,
                                               [&](Index t) -> PreciseLanes& { return values[t]; });
            for (Index target = 0; target < targets; ++target) {
              const auto coefficient = [&](Index t) {
                return PreciseLanes{broadcast(theta.high(t, target)),
                                    broadcast(theta.low(t, target))};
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
            gradient.add(t, target, sum(totals[target * (terms + 1) + t]));
          }
        }
        return Result{std::move(losses), std::move(gradient)};
      },
      partial_numbers);
}

}  // namespace vorofit
