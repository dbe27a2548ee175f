#include "vorofit/matrix/pencil.hpp"

#include <cmath>

#include "vorofit/threads/interrupt.hpp"
#include "vorofit/threads/pool.hpp"

namespace vorofit {
namespace {

constexpr Index kChains = Pencil::kRun / kLanes;

// Takes v w' + w v' from a column below the diagonal, adds `factor` times the result to `product`,
// and returns its dot product with u.
double update_and_multiply(double* column, Index count, const double* v, const double* w,
                           double own_v, double own_w, const double* u, double factor,
                           double* product) {
  Lanes totals{};
  Index at = 0;
  for (; at + kLanes <= count; at += kLanes) {
    const Lanes entry =
        multiply_add(broadcast(-own_w), load(v + at),
                     multiply_add(broadcast(-own_v), load(w + at), load(column + at)));
    store(column + at, entry);
    store(product + at, multiply_add(broadcast(factor), entry, load(product + at)));
    totals = multiply_add(entry, load(u + at), totals);
  }
  double total = sum(totals);
  for (; at < count; ++at) {
    column[at] -= own_w * v[at] + own_v * w[at];
    product[at] += factor * column[at];
    total += column[at] * u[at];
  }
  return total;
}

// Householder's method on the lower triangle. Below its diagonal, column k is left with the u of
// the reflection I - u u'. Returns what T has there. Unlike Eigen's, this runs on all threads, can
// be interrupted, and reads the matrix once a step: each update waits for the next step's product.
Vector tridiagonalise(Table& matrix) {
  const Index size = matrix.rows();
  Vector beside = Vector::Zero(size), v = beside, w = beside;
  for (Index k = 0, rest = size - 1; rest >= 0; ++k, --rest) {
    matrix.col(k).tail(rest + 1) -= w[k] * v.tail(rest + 1) + v[k] * w.tail(rest + 1);
    if (rest == 0) break;
    auto u = matrix.col(k).tail(rest);
    if (const double norm = u.norm(); norm < kEpsilon * kEpsilon) {
      u.setZero();
    } else {
      beside[k] = -std::copysign(norm, u[0]);
      u[0] -= beside[k];
      u /= std::sqrt(norm * std::abs(u[0]));
    }
    const Index parts = count_stripes(static_cast<double>(rest * rest) / 2, rest);
    Table products = Table::Zero(size + 1, parts);
    parallel_for(parts, [&](Index part) {
      for (Index j = k + 1 + part; j < size; j += parts) {
        const double *from_u = &matrix(j, k), diagonal = matrix(j, j) -= 2 * v[j] * w[j];
        products(j, part) +=
            diagonal * *from_u + update_and_multiply(&matrix(j, j) + 1, size - j - 1, &v[j] + 1,
                                                     &w[j] + 1, v[j], w[j], from_u + 1, *from_u,
                                                     &products(j + 1, part));
      }
    });
    v.tail(rest) = u;
    w.tail(rest) = products.middleRows(k + 1, rest).rowwise().sum();
    w.tail(rest) -= w.tail(rest).dot(u) / 2 * u;
    if (rest > 256) poll_interrupt();
  }
  return beside;
}

// A few rows at a time, which stay in cache through all the reflections. Each is applied while the
// next one's product is summed.
void reflect_rows(const Table& reflections, Table& table) {
  const Index size = table.cols(), height = Pencil::kRun;
  parallel_for(divide_up(table.rows(), height), [&](Index part) {
    auto own = table.middleRows(part * height, std::min(height, table.rows() - part * height));
    Eigen::Matrix<double, Pencil::kRun, Eigen::Dynamic> rows = Table::Zero(height, size);
    rows.topRows(own.rows()) = own;
    Lanes along[kChains] = {};
    for (Index k = 0; k < size; ++k) {
      const double *last = &reflections(0, std::max<Index>(k - 1, 0)), *next = &reflections(0, k);
      Lanes totals[kChains] = {};
      for (Index j = k; j < size; ++j) {
        const Lanes taken = broadcast(-last[j]), share = broadcast(j > k ? next[j] : 0);
        double* column = &rows(0, j);
#pragma GCC unroll 8
        for (Index r = 0; r < kChains; ++r) {
          const Lanes entry = multiply_add(taken, along[r], load(column + r * kLanes));
          store(column + r * kLanes, entry);
          totals[r] = multiply_add(share, entry, totals[r]);
        }
      }
      std::copy_n(totals, kChains, along);
    }
    own = rows.topRows(own.rows());
    poll_interrupt();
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
