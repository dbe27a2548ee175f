#include "vorofit/solvers/least_squares/probes.hpp"

#include <set>

#include "vorofit/matrix/dense.hpp"
#include "vorofit/prediction/batch.hpp"

namespace vorofit {
namespace {

// Each value moves by a few times its distance from the nearest other in its column, which among
// some dozens of rows is about the spread of its own cluster.
Table moved_nearby(const Table& rows) {
  return Table::NullaryExpr(rows.rows(), rows.cols(), [&](Index i, Index j) {
    const auto distances = (rows.col(j).array() - rows(i, j)).abs();
    const double gap = (distances > 0).select(distances, kInfinity).minCoeff();
    return rows(i, j) + (4 + 4 * uniform_hash(i * rows.cols() + j)) *
                            (gap < kInfinity ? gap : 1 + std::abs(rows(i, j)));
  });
}

// Part of the way from each row to the nearest other, or to the farthest. That keeps any linear
// dependence among the columns, and flags stay as they are.
Table moved_towards(const Table& rows, bool is_nearest) {
  constexpr double kShare = 0.4;
  Table moved = rows;
  for (Index i = 0; i < rows.rows(); ++i) {
    const Eigen::ArrayXd distances = largest_in_rows(rows.rowwise() - rows.row(i));
    Index other;
    is_nearest ? (distances > 0).select(distances, kInfinity).minCoeff(&other)
               : distances.maxCoeff(&other);
    moved.row(i) += kShare * (rows.row(other) - rows.row(i));
  }
  for (Index j = 0; j < rows.cols(); ++j) {
    if (std::set(rows.col(j).begin(), rows.col(j).end()).size() <= 2) moved.col(j) = rows.col(j);
  }
  return moved;
}

}  // namespace

bool has_unresolved(const Table& sample, const Transform& basis, const Table& directions,
                    const Vector& floors) {
  constexpr double kClearRise = 1e3;  // over the floor
  const Table rows = sample.array().isFinite().select(sample, 0);
  const auto values_at = [&](const Table& points) -> Table {
    return multiply(*DenseMatrix(view_of(points)).transformed(basis), directions) *
           floors.unaryExpr(&inverse_or_zero).asDiagonal();
  };
  const Table own = values_at(rows);
  const auto rises_at = [&](const Table& points) -> Eigen::ArrayXXd {
    return (values_at(points) - own).cwiseAbs();
  };
  if ((rises_at(moved_nearby(rows)).colwise().minCoeff() < 1 && floors.transpose().array() > 0)
          .any())
    return true;
  // That misses a direction that holds a true dependence too, or a flag that marks a cluster. These
  // moves keep both, so what rises only between the clusters is unresolved.
  return (rises_at(moved_towards(rows, true)) < 1 &&
          rises_at(moved_towards(rows, false)) > kClearRise)
      .any();
}

}  // namespace vorofit
