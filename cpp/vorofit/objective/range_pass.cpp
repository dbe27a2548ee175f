#include "vorofit/objective/passes.hpp"

namespace vorofit {

Sums sum_ranges(const Data& data, const Request& request) {
  const View& view = dense_matrix(data).view();
  const Indices few = spread_rows(data.rows, request.basis.degree > 1 ? 0 : 32);
  const Selection chosen = few.empty() ? data.rows : Selection{0, size_of(few), few.data()};
  const Index targets = data.targets.columns, columns = view.columns + targets;
  const Index block_rows = std::min<Index>(256, chosen.padded());
  const Index stripes = count_stripes(static_cast<double>(chosen.count * columns), columns);

  return sum_stripes(chosen.count, block_rows, stripes, request.sum, [&](Range part) {
    Responses responses(data, -1, targets, block_rows);
    const Panel variables(view.columns, block_rows);
    Sums sums{{},
              {},
              {},
              {Table::Constant(columns, 1, kInfinity), Table::Constant(columns, 1, -kInfinity),
               Table::Zero(columns, 1), Table::Zero(columns, 1)}};
    for_each_block(chosen, part, block_rows, [&](Selection rows) {
      responses.load(rows);
      pack(view, rows, variables);
      for (Index j = 0; j < columns; ++j) {
        const double* line =
            j < view.columns ? variables[j] : responses.targets()[j - view.columns];
        Lanes least = broadcast(kInfinity), greatest = -least, total{}, count{};
        for (Index at = 0; at < rows.count; at += kLanes) {
          const auto counts = load(responses.weights() + at) > 0;
          const Lanes values = load(line + at);
          least = counts ? min(values, least) : least;
          greatest = counts ? max(values, greatest) : greatest;
          total = counts ? total + values : total;
          count = counts ? count + 1 : count;
        }
        sums.tables[0](j) = std::min(sums.tables[0](j), Eigen::internal::predux_min<Packet>(least));
        sums.tables[1](j) =
            std::max(sums.tables[1](j), Eigen::internal::predux_max<Packet>(greatest));
        sums.tables[2](j) += sum(total);
        sums.tables[3](j) += sum(count);
      }
    });
    return sums;
  });
}

}  // namespace vorofit
