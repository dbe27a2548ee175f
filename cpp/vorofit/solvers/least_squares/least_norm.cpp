#include "vorofit/solvers/least_squares/least_norm.hpp"

#include "vorofit/matrix/dense.hpp"
#include "vorofit/matrix/kernels.hpp"
#include "vorofit/prediction/batch.hpp"

namespace vorofit {

// Gram and Schmidt's method, twice. Unlike reflections, it never mixes columns that share no row.
Table project(const Table& basis, const Table& targets) {
  Table orthonormal = basis, upper = Table::Zero(basis.cols(), basis.cols());
  View done = view_of(orthonormal);
  for (Index j = 0; j < basis.cols(); ++j) {
    done.columns = j;
    for (int round = 0; round < 2 && j > 0; ++round) {
      const Table overlaps = multiply(DenseMatrix(done.transposed()), orthonormal.col(j));
      orthonormal.col(j) -= multiply(DenseMatrix(done), overlaps);
      upper.col(j).head(j) += overlaps;
    }
    const double norm = orthonormal.col(j).stableNorm();
    upper(j, j) = norm > 4 * kEpsilon * basis.col(j).stableNorm() ? norm : kInfinity;
    orthonormal.col(j) /= upper(j, j);
    poll_interrupt();
  }
  Table shares = multiply(DenseMatrix(view_of(orthonormal).transposed()), targets);
  for (Index k = 0; k < shares.cols(); ++k)
    upper.triangularView<Eigen::Upper>().solveInPlace(shares.col(k));
  return shares;
}

Table part_along(const Table& basis, const Table& targets) {
  if (basis.cols() == 0) return Table::Zero(targets.rows(), targets.cols());
  return multiply_tables(basis, project(basis, targets));
}

}  // namespace vorofit
