#include "vorofit/matrix/cholesky.hpp"

#include <algorithm>
#include <cmath>

#include "vorofit/matrix/kernels.hpp"
#include "vorofit/matrix/large_tables.hpp"
#include "vorofit/threads/interrupt.hpp"
#include "vorofit/threads/pool.hpp"

namespace vorofit {
namespace {

// Below, line i is column i of U: row i of the lower factor L = U'.
constexpr Index kPanel = 32;

// L[i][panel] -= L[i][before] . L[panel][before], for i in `lines`.
void subtract_earlier_columns(MutableLines factor, Range lines, Range panel, Lines negated) {
  constexpr Index kDepth = 128;  // keeps the panel's part in the first-level cache
  for (Index first = lines.begin; first < lines.end; first += 24) {
    const MutableLines group = factor.slice(first, std::min<Index>(24, lines.end - first));
    for (Index at = 0; at < panel.begin; at += kDepth) {
      add_dots(group.from(at), negated.from(at), std::min(kDepth, panel.begin - at),
               group.from(panel.begin));
    }
  }
}

// Factors the panel's diagonal block; returns the smallest pivot.
double factor_diagonal(MutableLines factor, Range panel, const Vector& least_pivots) {
  double smallest = kInfinity;
  for (Index j = panel.begin; j < panel.end; ++j) {
    const bool is_held = least_pivots.size() > 0 && !(factor[j][j] > least_pivots[j]);
    const double pivot = is_held ? kInfinity : factor[j][j];
    if (!(pivot > 0)) return 0;
    smallest = std::min(smallest, pivot);
    factor[j][j] = std::sqrt(pivot);
    const double inverse = 1 / factor[j][j];
    double column[kPanel];
    for (Index i = j + 1; i < panel.end; ++i) column[i - j] = factor[i][j] *= inverse;
    for (Index i = j + 1; i < panel.end; ++i) {
      double* line = factor[i] + j;
      for (Index at = 1; at <= i - j; ++at) line[at] -= column[i - j] * column[at];
    }
  }
  return smallest;
}

// L[i][panel] <- L[i][panel] L[panel][panel]^-T, with a lane for each line i.
void divide_by_diagonal(MutableLines factor, Range lines, Index panel_begin) {
  const Lines diagonal = factor.slice(panel_begin, kPanel).from(panel_begin);
  double inverses[kPanel];
  for (Index j = 0; j < kPanel; ++j) inverses[j] = 1 / diagonal[j][j];
  for (Index first = lines.begin; first < lines.end; first += kLanes) {
    const auto line = [&](Index lane) {
      return factor[std::min(first + lane, lines.end - 1)] + panel_begin;
    };
    Lanes columns[kPanel / kLanes][kLanes];
    for (Index group = 0; group < kPanel / kLanes; ++group) {
      Lanes square[kLanes];
      for (Index lane = 0; lane < kLanes; ++lane) square[lane] = load(line(lane) + group * kLanes);
      transpose(square);
      const Lines block = diagonal.slice(group * kLanes, kLanes);
      for (Index at = 0; at < group * kLanes; ++at) {
        const Lanes solved = -columns[at / kLanes][at % kLanes];
#pragma GCC unroll 8
        for (Index j = 0; j < kLanes; ++j)
          square[j] = multiply_add(broadcast(block[j][at]), solved, square[j]);
      }
#pragma GCC unroll 8
      for (Index j = 0; j < kLanes; ++j) {
        for (Index at = 0; at < j; ++at) square[j] -= block[j][group * kLanes + at] * square[at];
        columns[group][j] = square[j] *= inverses[group * kLanes + j];
      }
      transpose(square);
      for (Index lane = 0; lane < kLanes; ++lane) store(line(lane) + group * kLanes, square[lane]);
    }
  }
}

}  // namespace

Cholesky::Cholesky(const Table& matrix, double jitter, const Vector& least_pivots)
    : factor_(matrix.rows(), matrix.rows()) {
  scale_ = matrix.diagonal().unaryExpr(
      [](double entry) { return entry > 1e-290 ? 1 / std::sqrt(entry) : 0; });
  for_each_column(size(), size(), [&](Index j) {
    factor_.col(j).head(j) = matrix.col(j).head(j).cwiseProduct(scale_.head(j)) * scale_[j];
    factor_.col(j).tail(size() - j).setZero();
  });
  factor(jitter, least_pivots);
}

Cholesky Cholesky::with_jitter(const Table& matrix) {
  for (double jitter = 2e-14; jitter < 1e3; jitter *= 100) {
    Cholesky result(matrix, jitter, {});
    if (result.smallest_pivot_ > 0) return result;
  }
  throw NotFinite();
}

void Cholesky::factor(double jitter, const Vector& least_pivots) {
  for (Index j = 0; j < size(); ++j) factor_(j, j) = scale_[j] > 0 ? 1 + jitter : kInfinity;
  smallest_pivot_ = 1;
  const MutableLines lines = columns_of(factor_);
  const Panel negated(kPanel, size());
  for (Range panel; panel.end < size();) {
    panel = {panel.end, std::min(panel.end + kPanel, size())};
    for (Index j = 0; j < panel.size(); ++j) {
      for (Index at = 0; at < panel.begin; ++at) negated[j][at] = -lines[panel.begin + j][at];
    }
    subtract_earlier_columns(lines, panel, panel, negated.slice(0, panel.size()));
    smallest_pivot_ = std::min(smallest_pivot_, factor_diagonal(lines, panel, least_pivots));
    const Index below = size() - panel.end;
    if (smallest_pivot_ == 0 || below == 0) return;
    const Index parts = count_stripes(static_cast<double>(below * (2 * panel.begin + 100)));
    parallel_for(parts, [&](Index part) {
      const Range share = split(below, part, parts, kLanes);
      const Range own{panel.end + share.begin, panel.end + share.end};
      subtract_earlier_columns(lines, own, panel, negated);
      divide_by_diagonal(lines, own, panel.begin);
    });
    poll_interrupt();
  }
}

void Cholesky::multiply_by_inverse_root_transposed(Eigen::Ref<Vector> x) const {
  if (!order_.empty()) x = x(order_).eval();
  x.array() *= scale_.array();
  factor_.triangularView<Eigen::Upper>().transpose().solveInPlace(x);
}

void Cholesky::multiply_by_inverse_root(Eigen::Ref<Vector> x) const {
  factor_.triangularView<Eigen::Upper>().solveInPlace(x);
  x.array() *= scale_.array();
  if (!order_.empty()) x(order_) = Vector(x);
}

void Cholesky::solve(Eigen::Ref<Vector> x) const {
  multiply_by_inverse_root_transposed(x);
  multiply_by_inverse_root(x);
}

double Cholesky::log_determinant() const {
  double total = 0;
  for (Index at = 0; at < size(); ++at) {
    if (factor_(at, at) < kInfinity) total += 2 * std::log(factor_(at, at) / scale_[at]);
  }
  return total;
}

Indices Cholesky::held() const {
  Indices unknowns;
  for (Index at = 0; at < size(); ++at) {
    if (factor_(at, at) == kInfinity) unknowns.push_back(unknown_at(at));
  }
  return unknowns;
}

void Cholesky::raise_pivots(double least) {
  for (Index at = 0; at < size(); ++at) {
    double& root = factor_(at, at);
    if (scale_[at] > 0 && (root == kInfinity || root * root < least)) root = std::sqrt(least);
  }
}

void Cholesky::hold(Index unknown) {
  hold_position(order_.empty() ? unknown
                               : std::find(order_.begin(), order_.end(), unknown) - order_.begin());
}

void Cholesky::hold_position(Index position) {
  // Rotations fold that row of U into the rows below it, a group of columns at a time.
  constexpr Index kGroup = 8;
  Vector cosines(size()), sines(size());
  for (Index first = position + 1; first < size(); first += kGroup) {
    const Index count = std::min(kGroup, size() - first);
    double folded[kGroup];
    for (Index j = 0; j < count; ++j) folded[j] = std::exchange(factor_(position, first + j), 0);
    for (Index i = position + 1; i < first + count; ++i) {
      if (i >= first) {
        const double diagonal = factor_(i, i), extra = folded[i - first],
                     norm = std::sqrt(diagonal * diagonal + extra * extra);
        cosines[i] = diagonal < kInfinity ? diagonal / norm : 1;
        sines[i] = extra / norm;
      }
      for (Index j = std::max<Index>(i - first, 0); j < count; ++j) {
        if (sines[i] == 0) break;
        const double entry = factor_(i, first + j);
        factor_(i, first + j) = cosines[i] * entry + sines[i] * folded[j];
        folded[j] = cosines[i] * folded[j] - sines[i] * entry;
      }
    }
  }
  factor_(position, position) = kInfinity;
  amplification_ = 0;
}

Table Cholesky::root() const {
  Table root = evaluated(Table::Zero(size(), size()));
  for_each_column(size(), size(), [&](Index at) {
    const Index length = at + (factor_(at, at) < kInfinity);
    root.col(unknown_at(at)).head(length) =
        factor_.col(at).head(length) * (scale_[at] > 0 ? 1 / scale_[at] : 0);
  });
  return root;
}

double Cholesky::cycles(Index size) {
  const auto n = static_cast<double>(size);
  return n * n * n / 60 + 4 * n * n + 100 * n;
}

}  // namespace vorofit
