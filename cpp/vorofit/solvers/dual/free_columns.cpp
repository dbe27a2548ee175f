#include "vorofit/solvers/dual/free_columns.hpp"

#include <Eigen/Jacobi>

#include "vorofit/matrix/panel.hpp"

namespace vorofit {
namespace {

Table copy_of_columns(const Rows& rows, const Indices& columns) {
  const Index block_rows = rows.matrix->block_rows(1, Use::products);
  const std::unique_ptr<Block> block = rows.matrix->make_block(block_rows, 1, Use::products);
  const ColumnList list(columns, rows.matrix->shape.columns);
  const Panel values(size_of(columns), block_rows);
  Table copy(rows.count(), size_of(columns));
  Index position = 0;
  for_each_block(rows.selection(), {0, rows.count()}, block_rows, [&](Selection own) {
    block->load(own);
    block->copy_columns(list, values);
    for (Index j = 0; j < copy.cols(); ++j) std::copy_n(values[j], own.count, &copy(position, j));
    position += own.count;
  });
  return copy;
}

// One-sided Jacobi (Hestenes, 1958), which finds a small direction at its own scale. Returns the
// rotation.
Table orthogonalise(Table& columns) {
  constexpr int kMostSweeps = 10;
  constexpr double kLargestCosine = 1e-2;
  Table rotation = Table::Identity(columns.cols(), columns.cols());
  bool has_turned = true;
  for (int sweep = 0; sweep < kMostSweeps && std::exchange(has_turned, false); ++sweep) {
    for (Index j = 1; j < columns.cols(); ++j) {
      for (Index l = 0; l < j; ++l) {
        const double left = columns.col(l).squaredNorm(), right = columns.col(j).squaredNorm(),
                     overlap = columns.col(l).dot(columns.col(j));
        if (!(std::abs(overlap) > kLargestCosine * std::sqrt(left) * std::sqrt(right))) continue;
        Eigen::JacobiRotation<double> turn;
        turn.makeJacobi(left, overlap, right);
        columns.applyOnTheRight(l, j, turn);
        rotation.applyOnTheRight(l, j, turn);
        has_turned = true;
      }
      poll_interrupt();
    }
  }
  return rotation;
}

Indices sorted(Indices columns) {
  std::sort(columns.begin(), columns.end());
  return columns;
}

}  // namespace

FreeColumns::FreeColumns(const Problem& problem)
    : stiff_(sorted(problem.columns->stiff)),
      means_(problem.penalty.has_free_intercept() * problem.columns->means(stiff_)),
      values_(Eigen::ArrayXXf::Ones(size_of(stiff_) + 1, problem.shape().rows)) {
  if (stiff_.empty()) return;
  constexpr double kLeastSize = 1e-10;  // with less, the ridge alone decides the coefficient
  const Vector roots = (problem.penalty.ridge(stiff_) / problem.columns->mean_weight).cwiseSqrt();
  Table columns = copy_of_columns(problem.source.rows(), stiff_);
  columns = (columns.rowwise() - means_.transpose()) * roots.cwiseInverse().asDiagonal();
  const Table rotation = orthogonalise(columns);
  const Vector sizes = (columns.colwise().norm() / std::sqrt(static_cast<double>(columns.rows())))
                           .cwiseMax(kLeastSize);
  mixing_ = roots.cwiseInverse().asDiagonal() * rotation * sizes.cwiseInverse().asDiagonal();
  unmixing_ = sizes.asDiagonal() * rotation.transpose() * roots.asDiagonal();
  values_.bottomRows(sizes.size()) =
      (columns * sizes.cwiseInverse().asDiagonal()).transpose().cast<float>();
}

Vector FreeColumns::ridges(const Problem& problem) const {
  Vector found(count());
  found << problem.penalty.ridge.tail(1),
      mixing_.cwiseAbs2().transpose().lazyProduct(problem.penalty.ridge(stiff_).eval());
  return found / problem.columns->mean_weight;
}

Table FreeColumns::coefficients_of(const Table& theta) const {
  const Table own = theta(stiff_, Eigen::indexing::all);
  Table found(theta.cols(), count());
  found.col(0) = theta.bottomRows(1).transpose() + own.transpose().lazyProduct(means_);
  found.rightCols(count() - 1) = unmixing_.lazyProduct(own).transpose();
  return found;
}

void FreeColumns::write(const Table& coefficients, Table& theta) const {
  const Table own = mixing_.lazyProduct(coefficients.rightCols(count() - 1).transpose());
  theta(stiff_, Eigen::indexing::all) = own;
  theta.bottomRows(1) = coefficients.col(0).transpose() - means_.transpose().lazyProduct(own);
}

}  // namespace vorofit
