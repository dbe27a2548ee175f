#include "vorofit/reductions/ranges.hpp"

#include "vorofit/matrix/stored_rows.hpp"
#include "vorofit/reductions/responses.hpp"

namespace vorofit {

Ranges::Result Ranges::over(const Rows& rows) const {
  const StoredRows stored(*rows.matrix);
  const Indices few = spread_rows(rows.selection(), 32);
  const Selection block = Selection{0, size_of(few), few.data()}.simplified();
  const Index targets = rows.targets.columns, columns = stored.columns + targets;
  Responses responses(rows, {}, targets, block.padded());
  responses.load(block);
  const Panel variables(stored.columns, block.count), mapped(1, block.count);
  stored.copy(block, {0, stored.columns}, variables);
  Result result{Vector(columns), Vector(columns), Vector(columns), Vector(columns),
                Vector(columns)};
  for (Index j = 0; j < columns; ++j) {
    const double* line =
        j < stored.columns ? variables[j] : responses.targets()[j - stored.columns];
    Lanes least = broadcast(kInfinity), greatest = -least, total{}, count{}, exponents{};
    map_line(EntryMap::exponent, line, block.padded(), mapped[0]);
    for (Index at = 0; at < block.count; at += kLanes) {
      const auto counts = load(responses.weights() + at) > 0;
      const Lanes values = load(line + at);
      least = counts ? min(values, least) : least;
      greatest = counts ? max(values, greatest) : greatest;
      total = counts ? total + values : total;
      exponents = counts ? exponents + load(mapped[0] + at) : exponents;
      count = counts ? count + 1 : count;
    }
    result.least[j] = least_of(least);
    result.greatest[j] = greatest_of(greatest);
    result.sums[j] = sum(total);
    result.exponents[j] = sum(exponents);
    result.counts[j] = sum(count);
  }
  return result;
}

}  // namespace vorofit
