#include "vorofit/solvers/least_squares/probes.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "vorofit/matrix/dense.hpp"
#include "vorofit/prediction/batch.hpp"

namespace vorofit {
namespace {

// For each value, a few times its distance from the nearest other in its column. Among some dozens
// of rows, that is about the spread of its own cluster.
Table local_steps(const Table& rows) {
  return Table::NullaryExpr(rows.rows(), rows.cols(), [&](Index i, Index j) {
    const auto distances = (rows.col(j).array() - rows(i, j)).abs();
    const double gap = (distances > 0).select(distances, kInfinity).minCoeff();
    return (4 + 4 * uniform_hash(i * rows.cols() + j)) *
           (gap < kInfinity ? gap : 1 + std::abs(rows(i, j)));
  });
}

// The most by which a column's range exceeds the steps of a sixth of its distinct values.
double scale_ratio(const Table& rows, const Table& steps) {
  double largest = 0;
  for (Index j = 0; j < rows.cols(); ++j) {
    std::set<double> values;
    std::vector<double> sizes;
    for (Index i = 0; i < rows.rows(); ++i) {
      if (values.insert(rows(i, j)).second) sizes.push_back(steps(i, j));
    }
    std::sort(sizes.begin(), sizes.end());
    largest = std::max(largest, (*values.rbegin() - *values.begin()) / sizes[sizes.size() / 6]);
  }
  return largest;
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
  constexpr double kLeastHidingRatio = 1e8;
  const Table rows = sample.array().isFinite().select(sample, 0);
  const auto values_at = [&](const Table& points) -> Table {
    return multiply(*DenseMatrix(view_of(points)).transformed(basis), directions) *
           floors.unaryExpr(&inverse_or_zero).asDiagonal();
  };
  const Table own = values_at(rows);
  const auto rises_at = [&](const Table& points) -> Eigen::ArrayXXd {
    return (values_at(points) - own).cwiseAbs();
  };
  const Table steps = local_steps(rows);
  if ((rises_at(rows + steps).colwise().minCoeff() < 1 && floors.transpose().array() > 0).any())
    return true;
  // That misses a direction that holds a true dependence too, or a flag that marks a cluster. These
  // moves keep both, so what rises only between the clusters is unresolved. A dependence with
  // branches, as of x and |x|, does that too, but needs no clusters.
  if (std::pow(scale_ratio(rows, steps), basis.degree) < kLeastHidingRatio) return false;
  return (rises_at(moved_towards(rows, true)) < 1 &&
          rises_at(moved_towards(rows, false)) > kClearRise)
      .any();
}

}  // namespace vorofit
