#include "vorofit/reductions/leja_points.hpp"

#include "vorofit/matrix/leja.hpp"
#include "vorofit/matrix/stored_rows.hpp"
#include "vorofit/reductions/responses.hpp"

namespace vorofit {

void LejaPoints::Result::merge(const Result& other) {
  const Panel lines(2, 2 * points.rows());
  for (Index j = 0; j < points.cols(); ++j) {
    Eigen::Map<Vector>(lines[0], 2 * points.rows()) << points.col(j), other.points.col(j);
    choose_leja_points(lines[0], 2 * points.rows(), lines[1], points.rows(), &points(0, j));
  }
}

LejaPoints::Result LejaPoints::over(const Rows& rows) const {
  const StoredRows stored(*rows.matrix);
  const Index block_rows = std::min<Index>(1024, rows.selection().padded());
  const Index stripes =
      count_stripes(static_cast<double>(rows.count() * stored.columns * (2 + count / 2)));
  return sum_stripes(rows, block_rows, stripes, [&](Range part) {
    Responses responses(rows, {}, 0, block_rows);
    const Panel lines(2, block_rows + count);
    Table points = Table::Constant(count, stored.columns, kNotANumber);
    for_each_block(rows.selection(), part, block_rows, [&](Selection own) {
      if (rows.is_weighted()) responses.load(own);
      for (Index j = 0; j < stored.columns; ++j) {
        if (std::binary_search(skipped.begin(), skipped.end(), j)) continue;
        stored.copy(own, {j, j + 1}, lines);
        for (Index at = 0; at < own.count && rows.is_weighted(); at += kLanes) {
          store(lines[0] + at,
                load(responses.weights() + at) > 0 ? load(lines[0] + at) : broadcast(kNotANumber));
        }
        std::copy_n(&points(0, j), count, lines[0] + own.count);
        choose_leja_points(lines[0], own.count + count, lines[1], count, &points(0, j));
      }
    });
    return Result{std::move(points)};
  });
}

}  // namespace vorofit
