#include "vorofit/reductions/root.hpp"

#include "vorofit/matrix/cholesky.hpp"
#include "vorofit/matrix/dense.hpp"
#include "vorofit/matrix/kernels.hpp"
#include "vorofit/reductions/block_pass.hpp"
#include "vorofit/reductions/gram.hpp"
#include "vorofit/reductions/target_sums.hpp"

namespace vorofit {
namespace {

// A Gram matrix is right to 32 epsilons, and its factor amplifies that by at most 10 / this.
constexpr double kLeastRootPivot = 320 * kEpsilon / Root::kError;
constexpr Index kMostRowsPerColumn = 4;  // of merged roots, before they are compressed

Table root_of(const Table& gram, const Cholesky::Multiply& multiply) {
  return Cholesky::resolved(gram, multiply, 4 * kEpsilon * gram.diagonal().cwiseSqrt(),
                            kLeastRootPivot)
      .root();
}

struct Sums : Cholesky::Products {
  void merge(const Sums& other) {
    crossed += other.crossed;
    inner += other.inner;
  }
};

// For A = [B 1 Y] and Z = A directions: A'WZ and Z'WZ.
Cholesky::Products multiply_with_targets(const Rows& rows, const Predictor& centres,
                                         const Table& directions) {
  const Index width = centres.theta.rows(), targets = centres.lines(), count = directions.cols();
  const Table of_terms = directions.topRows(width), of_targets = directions.bottomRows(targets);
  const Arrangement arrangement(rows.matrix->shape, count);
  const Coefficients coefficients(rows.matrix->shape, of_terms);
  return sum_blocks(rows, centres, {directions.size(), count}, [&](BlockPass& pass) {
    Table with_terms = arrangement.zeros(), with_targets = Table::Zero(targets, count);
    Sums part{{Table(width + targets, count), Table::Zero(count, count)}};
    const Panel values(count, pass.block_rows), weighted(count, pass.block_rows),
        y(targets, pass.block_rows);
    pass.for_each([&](Selection) {
      const Index length = pass.lines.length;
      for (Index k = 0; k < targets; ++k) {
        for (Index at = 0; at < length; at += kLanes)
          store(y[k] + at, load(pass.lines.targets[k] + at) - centres.theta(width - 1, k));
      }
      pass.multiply(coefficients, values);
      add_combinations(columns_of(of_targets), y, length, values);
      for (Index line = 0; line < count; ++line)
        multiply_lines(values[line], pass.lines.weights, length, weighted[line]);
      pass.add_transposed_product(weighted, with_terms);
      add_dots(weighted, y, length, columns_of(with_targets));
      add_dots(weighted, values, length, columns_of(part.inner));
      if (count > 256) poll_interrupt();
    });
    arrangement.restore(with_terms);
    part.crossed << with_terms, with_targets;
    return part;
  });
}

Table as_they_are(const Rows& rows, const Vector& centres) {
  rows.count_pass();
  Table table(rows.count(), rows.matrix->shape.columns + 1 + centres.size());
  table << as_table(*rows.matrix), Vector::Ones(rows.count()),
      as_table(DenseMatrix(rows.targets)).rowwise() - centres.transpose();
  if (!rows.weights.empty())
    table.array().colwise() *= as_table(DenseMatrix(rows.weights)).col(0).array().sqrt();
  if (!std::isfinite(table.squaredNorm())) throw NotFinite();
  return table;
}

}  // namespace

void Root::Result::compress() {
  if (rows.rows() <= rows.cols()) return;
  const DenseMatrix matrix(view_of(rows));
  rows = root_of(gram_matrix(matrix),
                 [&](const Table& directions) { return Cholesky::Products::of(rows, directions); });
}

void Root::Result::merge(const Result& other) {
  Table both(rows.rows() + other.rows.rows(), rows.cols());
  both << rows, other.rows;
  rows = std::move(both);
  if (rows.rows() > kMostRowsPerColumn * rows.cols()) compress();
}

Root::Result Root::over(const Rows& given) const {
  Rows rows = given;
  rows.matrix = given.matrix->transformed(basis);
  const Index width = rows.matrix->shape.columns + 1, targets = target_centres.size(),
              size = width + targets;
  const auto checked = [&](Table root) {
    // These sums refuse targets whose squares underflow.
    if (root.rightCols(targets).colwise().squaredNorm().minCoeff() < TargetSums::kLeastSquares)
      TargetSums{}.over(rows);
    return Result{std::move(root)};
  };
  if (rows.count() <= size && !rows.sample) return checked(as_they_are(rows, target_centres));
  Predictor centres{Loss::squared, Table::Zero(width, targets)};
  centres.theta.bottomRows(1) = target_centres.transpose();
  const auto multiply = [&](const Table& directions) {
    return multiply_with_targets(rows, centres, directions);
  };

  Gram::Result sums = Gram{centres, {}, true}.over(rows);
  if (!sums.loss.gradient.allFinite()) throw NotFinite();
  Table& gram = sums.grams;
  gram.conservativeResizeLike(Table::Zero(size, size));
  if (targets == 1) {
    gram.rightCols(1) << -sums.loss.gradient, 2 * sums.loss.losses;
  } else {
    gram.rightCols(targets) = multiply(Table::Identity(size, size).rightCols(targets)).crossed;
  }
  return checked(root_of(gram, multiply));
}

}  // namespace vorofit
