// The sums by which least squares chooses its basis.
#include "vorofit/matrix/leja.hpp"
#include "vorofit/objective/passes.hpp"

namespace vorofit {

Sums sum_ranges(const Data& data) {
  const View& view = dense_matrix(data).view();
  const Indices few = spread_rows(data.rows, 32);
  const Selection rows = Selection{0, size_of(few), few.data()}.simplified();
  const Index targets = data.targets.columns, columns = view.columns + targets;
  Responses responses(data, -1, targets, rows.padded());
  responses.load(rows);
  const Panel variables(view.columns, rows.count);
  pack(view, rows, variables);
  Sums sums{{}, {}, {}, std::vector<Table>(4, Table(columns, 1))};
  for (Index j = 0; j < columns; ++j) {
    const double* line = j < view.columns ? variables[j] : responses.targets()[j - view.columns];
    Lanes least = broadcast(kInfinity), greatest = -least, total{}, count{};
    for (Index at = 0; at < rows.count; at += kLanes) {
      const auto counts = load(responses.weights() + at) > 0;
      const Lanes values = load(line + at);
      least = counts ? min(values, least) : least;
      greatest = counts ? max(values, greatest) : greatest;
      total = counts ? total + values : total;
      count = counts ? count + 1 : count;
    }
    sums.tables[0](j) = Eigen::internal::predux_min<Packet>(least);
    sums.tables[1](j) = Eigen::internal::predux_max<Packet>(greatest);
    sums.tables[2](j) = sum(total);
    sums.tables[3](j) = sum(count);
  }
  return sums;
}

Sums sum_leja_points(const Data& data, const Request& request) {
  const View& view = dense_matrix(data).view();
  const Index count = request.basis.degree + 1,
              block_rows = std::min<Index>(1024, data.rows.padded());
  const Index stripes =
      count_stripes(static_cast<double>(data.rows.count * view.columns * (2 + count / 2)));
  return sum_stripes(data.rows.count, block_rows, stripes, request.sum, [&](Range part) {
    Responses responses(data, -1, 0, block_rows);
    const Panel lines(2, block_rows + count);
    Table points = Table::Constant(count, view.columns, kNotANumber);
    for_each_block(data.rows, part, block_rows, [&](Selection rows) {
      if (data.is_weighted()) responses.load(rows);
      for (Index j = 0; j < view.columns; ++j) {
        pack(view, rows, {j, 1}, lines);
        for (Index at = 0; at < rows.count && data.is_weighted(); at += kLanes) {
          store(lines[0] + at,
                load(responses.weights() + at) > 0 ? load(lines[0] + at) : broadcast(kNotANumber));
        }
        std::copy_n(&points(0, j), count, lines[0] + rows.count);
        choose_leja_points(lines[0], rows.count + count, lines[1], count, &points(0, j));
      }
    });
    return Sums{{}, {}, {}, {std::move(points)}};
  });
}

}  // namespace vorofit
