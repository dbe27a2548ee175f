#include "vorofit/solvers/normal_inverse.hpp"

#include <cmath>
#include <numeric>

#include "vorofit/matrix/dense.hpp"
#include "vorofit/prediction/batch.hpp"

namespace vorofit {
namespace {

// A pivot this far below its scale still has some seven correct digits.
constexpr double kLeastPivot = 1e-9;

// On all threads, and interruptible.
Table product(const View& left, const Table& right) {
  poll_interrupt();
  if (left.rows == 0 || left.columns == 0 || right.cols() == 0)
    return Table::Zero(left.rows, right.cols());
  return multiply(DenseMatrix(left), right);
}

// The largest eigenvalue of the inverse of A scaled to a unit diagonal, by inverse iteration.
double inverse_norm(const Cholesky& factor, const Vector& norms) {
  Vector vector = hashed_vector(norms.size());
  for (int round = 0; round < 3; ++round) {
    vector = vector.normalized().cwiseProduct(norms);
    factor.solve(vector);
    vector.array() *= norms.array();
  }
  return vector.norm();
}

// Cholesky's method with the largest remaining pivot first, up to the first under `least`.
// Gives the order of the columns and the rows of U, as many as were taken.
std::pair<Indices, Table> factor_pivoted(const Table& matrix, double least) {
  const Index size = matrix.rows();
  Indices order(size);
  std::iota(order.begin(), order.end(), 0);
  Vector remaining = matrix.diagonal();
  Table upper = Table::Zero(size, size);
  Index taken = 0;
  for (Index best; taken < size && remaining.tail(size - taken).maxCoeff(&best) > least; ++taken) {
    best += taken;
    std::swap(order[taken], order[best]);
    std::swap(remaining[taken], remaining[best]);
    upper.col(taken).swap(upper.col(best));
    const double root = upper(taken, taken) = std::sqrt(remaining[taken]);
    const Index later = size - taken - 1;
    const Table explained =
        product({upper.data() + (taken + 1) * size, Element::float64, later, taken, size, 1},
                upper.col(taken));
    for (Index j = taken + 1; j < size; ++j) {
      upper(taken, j) = (matrix(order[j], order[taken]) - explained(j - taken - 1)) / root;
      remaining[j] -= upper(taken, j) * upper(taken, j);
    }
    poll_interrupt();
  }
  return {order, upper.topRows(taken)};
}

// directions <- directions U^-1, a group of columns at a time.
void divide_by_upper(Table& directions, const Table& upper) {
  for (Index first = 0; first < directions.cols(); first += 32) {
    const Index count = std::min<Index>(32, directions.cols() - first);
    View earlier = view_of(directions);
    earlier.columns = first;
    directions.middleCols(first, count) -= product(earlier, upper.block(0, first, first, count));
    for (Index j = first; j < first + count; ++j) {
      for (Index i = first; i < j; ++i) directions.col(j) -= upper(i, j) * directions.col(i);
      directions.col(j) /= upper(j, j);
    }
  }
}

void append_columns(Table& table, const Table& more) {
  poll_interrupt();
  table.conservativeResize(Eigen::NoChange, table.cols() + more.cols());
  table.rightCols(more.cols()) = more;
}

}  // namespace

NormalInverse::NormalInverse(const Table& gram, const Vector& noise, const Multiply& multiply)
    : size_(noise.size()), padded_size_(gram.rows()), null_space_(padded_size_, 0) {
  const Vector norms = gram.diagonal().head(size_).cwiseSqrt();
  if (!norms.allFinite()) throw NotFinite();
  Cholesky factor(gram.topLeftCorner(size_, size_), 0);
  if (factor.smallest_pivot() > kLeastPivot && (norms.array() > 0).all()) {
    amplification_ = inverse_norm(factor, norms);
    const double noise_share = noise.cwiseQuotient(norms).squaredNorm();
    if (amplification_ * kLeastPivot < 1 && amplification_ * noise_share < 1e-2) {
      plain_ = std::move(factor);
      return;
    }
  }
  resolve(gram, noise, multiply);
}

void NormalInverse::resolve(const Table& gram, const Vector& noise, const Multiply& multiply) {
  const auto noise_squares = [&](const Table& directions) -> Vector {
    poll_interrupt();
    return noise.transpose().lazyProduct(directions.topRows(size_).cwiseAbs()).cwiseAbs2();
  };
  root_.resize(padded_size_, 0);
  Table doubtful = Table::Identity(padded_size_, size_);
  Table inner = gram.topLeftCorner(size_, size_).selfadjointView<Eigen::Upper>();
  Vector magnitudes = inner.diagonal();  // what the rounding errors in `inner` are relative to
  for (int round = 0; round < 10; ++round) {
    const Vector scales =
        (magnitudes + noise_squares(doubtful) / kLeastPivot).unaryExpr([](double square) {
          return square > 0 ? 1 / std::sqrt(square) : 1;
        });
    doubtful *= scales.asDiagonal();
    poll_interrupt();
    const auto [order, upper] =
        factor_pivoted(scales.asDiagonal() * inner * scales.asDiagonal(), kLeastPivot);
    const Index taken = upper.rows();
    Table resolved = doubtful(Eigen::all, Indices(order.begin(), order.begin() + taken));
    divide_by_upper(resolved, upper);
    doubtful = (doubtful(Eigen::all, Indices(order.begin() + taken, order.end())) -
                product(view_of(resolved), upper.rightCols(upper.cols() - taken)))
                   .eval();
    append_columns(root_, resolved);
    if (doubtful.cols() == 0) break;

    const Products products = multiply(doubtful);
    const Table overlaps = product(view_of(root_).transposed(), products.crossed);
    doubtful -= product(view_of(root_), overlaps);
    inner = products.inner - product(view_of(overlaps).transposed(), overlaps);
    // root_ is orthonormal to seven digits, so that much of an overlap may remain.
    const Vector overlap_squares = overlaps.colwise().squaredNorm(),
                 floors = noise_squares(doubtful);
    magnitudes = products.inner.diagonal() + 1e5 * overlap_squares;
    Indices open, null;
    for (Index j = 0; j < doubtful.cols(); ++j) {
      (inner(j, j) + 1e-5 * overlap_squares[j] <= floors[j] || round == 9 ? null : open)
          .push_back(j);
    }
    // An entry that rounding could have made is 0, so that a dependence among large columns does
    // not seem to involve small ones.
    const Vector reach = root_.rowwise().norm(), norms = gram.diagonal().cwiseSqrt();
    for (const Index j : null) {
      poll_interrupt();
      const Vector cleaned = (doubtful.col(j).array().abs() > std::sqrt(floors[j]) * reach.array())
                                 .select(doubtful.col(j), 0);
      const double disturbance = (cleaned - doubtful.col(j)).cwiseAbs().dot(norms);
      if (disturbance <= 100 * std::sqrt(floors[j])) doubtful.col(j) = cleaned;
    }
    append_columns(null_space_, doubtful(Eigen::all, null));
    if (open.empty()) break;
    doubtful = doubtful(Eigen::all, open).eval();
    inner = inner(open, open).eval();
    magnitudes = magnitudes(open).eval();
  }
  amplification_ = (gram.diagonal().cwiseSqrt().asDiagonal() * root_).squaredNorm();
}

Table NormalInverse::solve(Table right) const {
  if (!plain_) return product(view_of(root_), product(view_of(root_).transposed(), right));
  for (Index k = 0; k < right.cols(); ++k) plain_->solve(right.col(k).head(size_));
  right.bottomRows(padded_size_ - size_).setZero();
  return right;
}

Table NormalInverse::precise_root(const Multiply& multiply) const {
  Table root = root_;
  if (plain_) {
    root = Table::Identity(padded_size_, size_);
    divide_by_upper(root, plain_->root());
  }
  divide_by_upper(root, Cholesky(multiply(root).inner, 0).root());
  return root;
}

Table project(const Table& basis, const Table& targets) {
  // Gram and Schmidt's method, twice. Unlike reflections, it never mixes columns that share no row.
  Table orthonormal = basis, upper = Table::Zero(basis.cols(), basis.cols());
  View done = view_of(orthonormal);
  for (Index j = 0; j < basis.cols(); ++j) {
    done.columns = j;
    for (int round = 0; round < 2; ++round) {
      const Table overlaps = product(done.transposed(), orthonormal.col(j));
      orthonormal.col(j) -= product(done, overlaps);
      upper.col(j).head(j) += overlaps;
    }
    const double norm = orthonormal.col(j).stableNorm();
    upper(j, j) = norm > 4 * kEpsilon * basis.col(j).stableNorm() ? norm : kInfinity;
    orthonormal.col(j) /= upper(j, j);
    poll_interrupt();
  }
  Table shares = product(view_of(orthonormal).transposed(), targets);
  for (Index k = 0; k < shares.cols(); ++k)
    upper.triangularView<Eigen::Upper>().solveInPlace(shares.col(k));
  return shares;
}

}  // namespace vorofit
