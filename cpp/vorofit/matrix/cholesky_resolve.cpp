// The parts of Cholesky that deal with dependent and nearly dependent columns.
#include <algorithm>
#include <cmath>

#include "vorofit/matrix/cholesky.hpp"
#include "vorofit/matrix/kernels.hpp"
#include "vorofit/matrix/large_tables.hpp"
#include "vorofit/routes.hpp"
#include "vorofit/threads/interrupt.hpp"
#include "vorofit/threads/pool.hpp"

namespace vorofit {

Cholesky::Products Cholesky::Products::of(const Table& b, const Table& directions) {
  const Table values = multiply_tables(b, directions);
  return {inner_products(b, values), inner_products(values, values)};
}

// By inverse iteration; its norm is the amplification.
Vector Cholesky::weakest_direction() const {
  const auto upper = factor_.triangularView<Eigen::Upper>();
  Vector vector = hashed_vector(size());
  for (int round = 0; round < 2; ++round) {
    vector.normalize();
    upper.transpose().solveInPlace(vector);
    upper.solveInPlace(vector);
  }
  return vector;
}

double Cholesky::amplification() const {
  if (amplification_ == 0) amplification_ = weakest_direction().norm();
  return amplification_;
}

Cholesky Cholesky::of_independent(const Table& matrix, double least_pivot) {
  return of_independent(matrix, Vector::Constant(matrix.rows(), least_pivot));
}

Cholesky Cholesky::of_independent(const Table& matrix, const Vector& least_pivots) {
  Cholesky result(matrix, 0, least_pivots);
  // No single pivot need be small for a combination to be (T. F. Chan, 1987).
  for (;; poll_interrupt()) {
    const Vector direction = result.weakest_direction();
    result.amplification_ = direction.norm();
    if (!(direction.cwiseAbs2().dot(least_pivots) > 10 * result.amplification_)) return result;
    Index weakest;
    direction.cwiseAbs().maxCoeff(&weakest);
    result.hold_position(weakest);
  }
}

Cholesky Cholesky::resolved(const Table& matrix, const Multiply& multiply, const Vector& noise,
                            double least_pivot) {
  if (!matrix.diagonal().allFinite()) throw NotFinite();
  const auto squares = matrix.diagonal().array();
  const double noise_share =
      squares.size() > 0 ? (squares > 0).select(noise.array().square() / squares, 0).maxCoeff() : 0;
  Cholesky result = of_independent(matrix, std::clamp(100 * noise_share, least_pivot, 2.0));
  const auto is_doubtful = result.factor_.diagonal().array().isInf() && result.scale_.array() > 0;
  if (is_doubtful.any()) result.resolve(matrix, multiply, noise, least_pivot);
  result.is_resolved_ = true;
  return result;
}

// Each round is one of CholeskyQR2 (Fukaya et al., 2014) on the doubtful columns.
void Cholesky::resolve(const Table& matrix, const Multiply& multiply, const Vector& noise,
                       double least_pivot) {
  constexpr double kMostDigits = 72;  // of all rounds; each gains those of the least pivot
  const auto most_rounds = std::lround(kMostDigits / -std::log10(least_pivot));
  // The resolved columns are orthonormal to seven digits, so that share of an overlap may remain.
  constexpr double kOverlapLeft = 1e-5;
  note(Route::resolved_factor);
  order_.resize(size());
  for (Index j = 0; j < size(); ++j) order_[j] = j;
  // Positions before `done` are resolved, those from `open_end` on are null.
  Index done = 0, open_end = size();
  // Takes the positions from `done` on for which `is_first` holds to the front of the open ones.
  const auto partition = [&](const auto& is_first) {
    Indices moved(open_end - done);
    for (Index at = done; at < open_end; ++at) moved[at - done] = at;
    const Index count = std::stable_partition(moved.begin(), moved.end(), is_first) - moved.begin();
    const auto open = Eigen::seqN(done, open_end - done);
    const Table columns = evaluated(factor_(Eigen::indexing::all, moved));
    for_each_column(size(), size(), [&](Index j) {
      if (j >= done && j < open_end) factor_.col(j) = columns.col(j - done);
      factor_(open, j) = factor_(moved, j).eval();
    });
    scale_(open) = scale_(moved).eval();
    for (Index& position : moved) position = order_[position];
    std::copy(moved.begin(), moved.end(), order_.begin() + done);
    return done + count;
  };
  const auto is_free = [&](Index at) { return factor_(at, at) < kInfinity; };
  factor_.triangularView<Eigen::StrictlyLower>().setZero();
  done = partition(is_free);
  open_end = partition([&](Index at) { return scale_[at] > 0; });
  for_each_column(open_end - done, done, [&](Index at) {
    const Index column = done + at;
    for (Index row = 0; row < done; ++row) {
      const auto [i, j] = std::minmax(order_[row], order_[column]);
      factor_(row, column) = scale_[row] * matrix(i, j) * scale_[column];
    }
  });
  divide(done, true, factor_.block(0, done, done, open_end - done));

  for (int round = 0; round < most_rounds && done < open_end; ++round) {
    const Index count = open_end - done;
    Table directions = evaluated(Table::Zero(size(), count));
    for_each_column(count, done, [&](Index at) {
      directions.col(at).head(done) = -factor_.col(done + at).head(done);
      directions(done + at, at) = 1;
    });
    divide(done, false, directions.topRows(done));
    directions = in_unknowns(directions);
    const Vector floors = Vector::NullaryExpr(count, [&](Index at) {
                            return noise.dot(directions.col(at).cwiseAbs());
                          }).cwiseAbs2();
    poll_interrupt();
    Products products = multiply(directions);

    const Indices resolved(order_.begin(), order_.begin() + done);
    Table overlaps = evaluated(products.crossed(resolved, Eigen::indexing::all));
    overlaps.array().colwise() *= scale_.head(done).array();
    divide(done, true, overlaps);
    factor_.block(0, done, done, count) += overlaps;
    const Vector doubts = kOverlapLeft * overlaps.colwise().squaredNorm();
    Table& rest = products.inner;
    rest -= inner_products(overlaps, overlaps);
    const Vector squares = rest.diagonal();
    const Vector least_pivots =
        ((floors + doubts).array() / squares.array().max(1e-300)).min(2.0) + least_pivot;
    const Cholesky part = of_independent(rest, least_pivots);
    for (Index column = 0; column < count; ++column) {
      const double norm = std::sqrt(std::max(squares[column], 0.0));
      factor_.col(done + column).segment(done, column + 1) =
          part.factor_.col(column).head(column + 1) * norm;
      if (part.factor_(column, column) == kInfinity)
        factor_(done + column, done + column) = kInfinity;
    }
    std::vector<bool> is_null(size());
    for (Index at = 0; at < count; ++at)
      is_null[order_[done + at]] = squares[at] + doubts[at] <= floors[at];
    done = partition(is_free);
    open_end = partition([&](Index at) { return !is_null[order_[at]]; });
    factor_.triangularView<Eigen::StrictlyLower>().setZero();
  }
  amplification_ = 0;
}

void Cholesky::divide(Index count, bool is_transposed, Eigen::Ref<Table> right) const {
  constexpr Index kGroup = 32;
  const auto upper = factor_.topLeftCorner(count, count).triangularView<Eigen::Upper>();
  if (count == 0) return;
  parallel_for(divide_up(right.cols(), kGroup), [&](Index group) {
    auto own = right.middleCols(group * kGroup, std::min(kGroup, right.cols() - group * kGroup));
    is_transposed ? upper.transpose().solveInPlace(own) : upper.solveInPlace(own);
  });
}

Table Cholesky::solved(const Table& right) const {
  Table x =
      scale_.asDiagonal() * (order_.empty() ? right : Table(right(order_, Eigen::indexing::all)));
  divide(size(), true, x);
  divide(size(), false, x);
  return order_.empty() ? Table(scale_.asDiagonal() * x) : in_unknowns(x);
}

Table Cholesky::in_unknowns(const Table& by_position) const {
  Table result(size(), by_position.cols());
  for_each_column(result.cols(), size(), [&](Index k) {
    for (Index at = 0; at < size(); ++at)
      result(unknown_at(at), k) = scale_[at] * by_position(at, k);
  });
  return result;
}

Table Cholesky::null_space() const {
  Indices positions;
  for (Index at = 0; at < size(); ++at) {
    if (factor_(at, at) == kInfinity) positions.push_back(at);
  }
  Table directions = evaluated(Table::Zero(size(), size_of(positions)));
  for (Index column = 0; column < directions.cols(); ++column)
    directions.col(column).head(positions[column]) =
        -factor_.col(positions[column]).head(positions[column]);
  divide(size(), false, directions);
  directions = in_unknowns(directions);
  for (Index column = 0; column < directions.cols(); ++column) {
    if (const double scale = scale_[positions[column]]; scale > 0) directions.col(column) /= scale;
    directions(unknown_at(positions[column]), column) = 1;
  }
  return directions;
}

Table Cholesky::cleaned(Table null, const Vector& noise) const {
  constexpr double kMostDisturbance = 100;
  if (null.cols() == 0) return null;
  const Vector reach = inverse_row_norms();
  Vector norms(size());
  for (Index at = 0; at < size(); ++at) norms[unknown_at(at)] = inverse_or_zero(scale_[at]);
  for (Index j = 0; j < null.cols(); ++j) {
    const double own = noise.dot(null.col(j).cwiseAbs());
    const Vector cleaned = (null.col(j).array().abs() > own * reach.array()).select(null.col(j), 0);
    if ((cleaned - null.col(j)).cwiseAbs().dot(norms) <= kMostDisturbance * own)
      null.col(j) = cleaned;
  }
  return null;
}

Vector Cholesky::inverse_row_norms() const {
  constexpr Index kProbes = 32;
  if (size() <= kProbes) return inverse_root().rowwise().norm();
  Table signs = Table::NullaryExpr(size(), kProbes, [](Index i, Index k) {
    return uniform_hash(i * kProbes + k) < 0.5 ? -1.0 : 1.0;
  });
  divide(size(), false, signs);
  return in_unknowns(signs).rowwise().norm() / std::sqrt(kProbes);
}

// The inverse is triangular too, so a group of columns needs only the rows above its end.
Table Cholesky::inverse_root() const {
  constexpr Index kGroup = 32;
  Table inverse = evaluated(Table::Identity(size(), size()));
  parallel_for(divide_up(size(), kGroup), [&](Index group) {
    const Index end = size() - group * kGroup, first = std::max<Index>(end - kGroup, 0);
    divide(end, false, inverse.block(0, first, end, end - first));
  });
  return in_unknowns(inverse);
}

Table Cholesky::exact_inverse_root(const Multiply& multiply) const {
  const Table root = inverse_root();
  return multiply_tables(root, of_independent(multiply(root).inner).inverse_root());
}

}  // namespace vorofit
