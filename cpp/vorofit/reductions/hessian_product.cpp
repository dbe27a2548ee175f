#include "vorofit/reductions/hessian_product.hpp"

#include "vorofit/matrix/kernels.hpp"
#include "vorofit/matrix/large_tables.hpp"
#include "vorofit/reductions/block_pass.hpp"

namespace vorofit {

HessianProduct::Result HessianProduct::over(const Rows& rows) const {
  const Shape& shape = rows.matrix->shape;
  const bool is_softmax = weighting.kind == Weighting::pairs;
  const Index lines = directions.cols(), each = is_softmax ? predictor.lines() : 1;
  const Index count = with_inner ? lines / each : 0;
  const bool is_on_all = columns.empty();
  const ColumnList list(columns, shape.columns);
  const Shape own_shape =
      is_on_all ? shape
                : Shape{shape.rows, size_of(columns), static_cast<double>(size_of(columns))};
  const Arrangement arrangement(own_shape, lines);
  const Coefficients coefficients(own_shape, directions);
  const PassSize work{directions.size(), is_on_all ? lines : 0,
                      is_on_all ? 0 : own_shape.product_cycles_per_row(lines)};
  return sum_blocks(rows, predictor, work, [&](BlockPass& pass) {
    Result part{arrangement.zeros(), evaluated(Table::Zero(count, count))};
    const Panel changes(lines, pass.block_rows), weighted(lines, pass.block_rows),
        values(size_of(columns) + 1, pass.block_rows);
    fill(values[values.count - 1], pass.block_rows, 1);
    pass.for_each([&](Selection) {
      const LossLines& loss = pass.lines;
      if (is_on_all) {
        pass.multiply(coefficients, changes);
      } else {
        pass.block->copy_columns(list, values);
        for (Index line = 0; line < lines; ++line) fill(changes[line], loss.length, 0);
        add_combinations(coefficients.arranged, values, loss.length, changes);
      }
      if (predictor.loss != Loss::squared) pass.apply_loss();
      const double* weights = weighting.kind == Weighting::shared
                                  ? shared_curvature(loss)
                                  : loss.curvatures[weighting.first];
      for (Index first = 0; first < lines; first += each) {
        is_softmax ? apply_curvature(loss, changes.slice(first, each), weighted.slice(first, each))
                   : multiply_lines(changes[first], weights, loss.length, weighted[first]);
      }
      is_on_all ? pass.add_transposed_product(weighted, part.products)
                : add_dots(weighted, values, loss.length, columns_of(part.products));
      for (Index k = 0; k < each && with_inner; ++k) {
        add_dots({weighted[k], each * weighted.stride, count},
                 {changes[k], each * changes.stride, count}, loss.length, columns_of(part.inner));
      }
      if (lines > 256) poll_interrupt();
    });
    arrangement.restore(part.products);
    return part;
  });
}

}  // namespace vorofit
