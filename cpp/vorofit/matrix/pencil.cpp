#include "vorofit/matrix/pencil.hpp"

#include <cmath>

#include "vorofit/threads/interrupt.hpp"
#include "vorofit/threads/pool.hpp"

namespace vorofit {
namespace {

// Householder's method on the lower triangle. Below its diagonal, column k is left with the v of
// the reflection I - v v'. Returns what T has there. Unlike Eigen's, this can be interrupted.
Vector tridiagonalise(Table& matrix) {
  Vector beside = Vector::Zero(matrix.rows());
  for (Index k = 0, rest = matrix.rows() - 1; rest > 0; ++k, --rest) {
    auto v = matrix.col(k).tail(rest);
    const double norm = v.norm();
    if (norm < kEpsilon * kEpsilon) {
      v.setZero();
      continue;
    }
    beside[k] = -std::copysign(norm, v[0]);
    v[0] -= beside[k];
    v /= std::sqrt(norm * std::abs(v[0]));
    auto lower = matrix.bottomRightCorner(rest, rest).selfadjointView<Eigen::Lower>();
    Vector product = lower * v;
    product -= product.dot(v) / 2 * v;
    lower.rankUpdate(v, product, -1);
    if (rest > 256) poll_interrupt();
  }
  return beside;
}

// A few rows at a time, which stay in cache through all the reflections.
void reflect_rows(const Table& reflections, Table& table) {
  constexpr Index kRows = 2 * Pencil::kRun;
  parallel_for(divide_up(table.rows(), kRows), [&](Index part) {
    auto own = table.middleRows(part * kRows, std::min(kRows, table.rows() - part * kRows));
    Eigen::Matrix<double, kRows, Eigen::Dynamic> rows(kRows, table.cols());
    rows.setZero();
    rows.topRows(own.rows()) = own;
    for (Index k = 0; k + 1 < table.cols(); ++k) {
      Eigen::Matrix<double, kRows, 1> along = Eigen::Matrix<double, kRows, 1>::Zero();
      for (Index j = k + 1; j < table.cols(); ++j) along += reflections(j, k) * rows.col(j);
      for (Index j = k + 1; j < table.cols(); ++j) rows.col(j) -= reflections(j, k) * along;
    }
    own = rows.topRows(own.rows());
  });
}

}  // namespace

Pencil Pencil::of(Table root, Table projected, const Vector& factors) {
  const Index size = root.cols();
  Pencil pencil{std::move(root), Table::Zero(size, factors.size()),
                Table::Ones(size, factors.size())};
  if (!factors.any()) return pencil;
  const Vector beside = tridiagonalise(projected);
  reflect_rows(projected, pencil.basis);
  for (Index at = 0; at < factors.size(); ++at) {
    for (Index k = 0; k < size; ++k) {
      const double entry = k > 0 ? factors[at] * beside[k - 1] : 0,
                   multiplier = k > 0 ? entry * pencil.inverse_pivots(k - 1, at) : 0;
      pencil.multipliers(k, at) = multiplier;
      pencil.inverse_pivots(k, at) = 1 / (1 + factors[at] * projected(k, k) - multiplier * entry);
    }
  }
  return pencil;
}

Table Pencil::solve(Index position, Table right) const {
  for (Index k = 1; k < right.rows(); ++k)
    right.row(k) -= multipliers(k, position) * right.row(k - 1);
  right = inverse_pivots.col(position).asDiagonal() * right;
  for (Index k = right.rows() - 1; k > 0; --k)
    right.row(k - 1) -= multipliers(k, position) * right.row(k);
  return right;
}

void Pencil::write_forms(Index position, Lines z, Index length, double* out) const {
  constexpr Index kChains = kRun / kLanes;
  for (Index at = 0; at < length; at += kRun) {
    Lanes solved[kChains] = {}, totals[kChains] = {};
    for (Index k = 0; k < z.count; ++k) {
      const Lanes multiplier = broadcast(-multipliers(k, position)),
                  inverse = broadcast(inverse_pivots(k, position));
#pragma GCC unroll 8
      for (Index r = 0; r < kChains; ++r) {
        solved[r] = multiply_add(multiplier, solved[r], load(z[k] + at + r * kLanes));
        totals[r] = multiply_add(inverse * solved[r], solved[r], totals[r]);
      }
    }
    for (Index r = 0; r < kChains; ++r) store(out + at + r * kLanes, totals[r]);
  }
}

}  // namespace vorofit
