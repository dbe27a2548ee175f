#include "vorofit/reductions/hessian_product.hpp"

#include "vorofit/matrix/kernels.hpp"
#include "vorofit/reductions/block_pass.hpp"

namespace vorofit {

HessianProduct::Result HessianProduct::over(const Rows& rows) const {
  const Shape& shape = rows.matrix->shape;
  const bool is_softmax = weighting.kind == Weighting::pairs;
  const Index lines = directions.cols(), each = is_softmax ? predictor.lines() : 1;
  const Index count = with_inner ? lines / each : 0;
  const Arrangement arrangement(shape, lines);
  const Coefficients coefficients(shape, directions);
  return sum_blocks(rows, predictor, {directions.size(), lines}, [&](BlockPass& pass) {
    Result part{arrangement.zeros(), Table::Zero(count, count)};
    const Panel changes(lines, pass.block_rows), weighted(lines, pass.block_rows);
    pass.for_each([&](Selection) {
      const LossLines& loss = pass.lines;
      pass.multiply(coefficients, changes);
      if (predictor.loss != Loss::squared) pass.apply_loss();
      const double* weights = predictor.loss == Loss::squared ? loss.weights
                              : weighting.kind == Weighting::shared
                                  ? shared_curvature(loss)
                                  : loss.curvatures[weighting.first];
      for (Index first = 0; first < lines; first += each) {
        is_softmax ? apply_curvature(loss, changes.slice(first, each), weighted.slice(first, each))
                   : multiply_lines(changes[first], weights, loss.length, weighted[first]);
      }
      pass.add_transposed_product(weighted, part.products);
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
