#include "vorofit/solvers/row_span.hpp"

#include "vorofit/matrix/cholesky.hpp"
#include "vorofit/prediction/batch.hpp"
#include "vorofit/reductions/gram.hpp"
#include "vorofit/solvers/quasi_newton.hpp"

namespace vorofit {

double row_span_passes(const Objective& objective) {
  const Shape& shape = objective.source.shape();
  const auto ridges = objective.penalty.squared.head(shape.columns).array();
  const bool applies = objective.source.dense_matrix() && 3 * shape.rows <= 2 * shape.columns &&
                       ridges[0] > 0 && (ridges == ridges[0]).all();
  const Shape transposed{shape.columns, shape.rows, static_cast<double>(shape.rows), false};
  return applies ? static_cast<double>(shape.columns) * transposed.gram_cycles_per_row() /
                       objective.pass_cycles()
                 : kInfinity;
}

Summary minimise_in_row_span(const Objective& objective, const Options& options, Table& theta) {
  Rows data = objective.source.rows();
  const Index rows = data.count(), columns = objective.width() - 1;
  const DenseMatrix transposed = objective.source.dense_matrix()->transposed();
  const Table kernel = gram_matrix(transposed);
  const Cholesky factor = Cholesky::of_semidefinite([&] { return kernel; });
  const Table root = factor.root();
  data.matrix = std::make_shared<DenseMatrix>(view_of(root).transposed());

  Objective reduced = objective;
  data.tally = nullptr;
  reduced.source = Source(data);
  reduced.penalty.squared = objective.penalty.squared.tail(rows + 1);
  reduced.penalty.absolute = Vector::Zero(rows + 1);
  reduced.mean_squares = root.rowwise().squaredNorm() / static_cast<double>(rows);
  reduced.usual_sizes = reduced.mean_squares.cwiseSqrt();
  Point point{Table::Zero(rows + 1, theta.cols())};
  point.theta.bottomRows(1) = theta.bottomRows(1);
  // Past the goal, so that the whole problem can confirm it from its gradient alone.
  const Summary summary = minimise_quasi_newton(
      reduced, {options.gap / 100, options.most_iterations, options.is_careful, {}}, point);

  // theta = X' R^-1 z
  for (Index k = 0; k < theta.cols(); ++k)
    factor.multiply_by_inverse_root(point.theta.col(k).head(rows));
  theta.topRows(columns) = multiply(transposed, point.theta);
  theta.bottomRows(1) = point.theta.bottomRows(1);
  return summary;
}

}  // namespace vorofit
