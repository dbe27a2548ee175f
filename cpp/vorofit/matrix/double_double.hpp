// Numbers of about 32 digits, as the unevaluated sum of two doubles or of two registers.
#pragma once

#include <cmath>
#include <tuple>

#include "vorofit/matrix/lanes.hpp"

namespace vorofit {

template <class Number>
struct Pair {
  Number high{}, low{};
};
using Precise = Pair<double>;
using PreciseLanes = Pair<Lanes>;

// high + low = left + right, exactly (Knuth).
template <class Number>
VOROFIT_INLINE Pair<Number> exact_sum(Number left, Number right) {
  const Number high = left + right, right_part = high - left;
  return {high, (left - (high - right_part)) + (right - right_part)};
}

// high + low = left * right, exactly.
template <class Number>
VOROFIT_INLINE Pair<Number> exact_product(Number left, Number right) {
  const Number high = left * right;
  if constexpr (std::is_same_v<Number, double>) {
    return {high, std::fma(left, right, -high)};
  } else {
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
    return {high, multiply_add(left, right, -high)};
#else
    // Dekker: halves of 26 bits multiply without rounding.
    const auto upper_half = [](Number value) {
      const Number spread = value * 134217729.0;
      return spread - (spread - value);
    };
    const Number a = upper_half(left), b = left - a, c = upper_half(right), d = right - c;
    return {high, ((a * c - high) + a * d + b * c) + b * d};
#endif
  }
}

// Sums and products are left unnormalised, as compensated summation leaves them.
template <class Number>
VOROFIT_INLINE Pair<Number> operator+(Pair<Number> left, Pair<Number> right) {
  const Pair<Number> highs = exact_sum(left.high, right.high);
  return {highs.high, left.low + (highs.low + right.low)};
}

template <class Number>
VOROFIT_INLINE Pair<Number> operator*(Pair<Number> left, Pair<Number> right) {
  const Pair<Number> highs = exact_product(left.high, right.high);
  return {highs.high, highs.low + (left.high * right.low + left.low * right.high)};
}

template <class Number>
VOROFIT_INLINE Pair<Number> normalised(Pair<Number> value) {
  return exact_sum(value.high, value.low);
}

inline Precise quotient(Precise above, Precise below) {
  const double first = above.high / below.high;
  const Precise rest = above + below * Precise{-first, 0};
  return exact_sum(first, (rest.high + rest.low) / below.high);
}

inline Precise sum(const PreciseLanes& lanes) {
  Precise total;
  for (Index lane = 0; lane < kLanes; ++lane)
    total = total + Precise{lanes.high[lane], lanes.low[lane]};
  return total;
}

// A table of such numbers.
struct PreciseTable {
  Table high, low;

  PreciseTable() = default;
  explicit PreciseTable(const Table& values)
      : high(values), low(Table::Zero(values.rows(), values.cols())) {}

  Precise operator()(Index row, Index column) const {
    return {high(row, column), low(row, column)};
  }
  void add(Index row, Index column, Precise value) {
    const Precise total = normalised((*this)(row, column) + value);
    high(row, column) = total.high;
    low(row, column) = total.low;
  }
  void add(const Table& values) {
    for (Index column = 0; column < high.cols(); ++column) {
      for (Index row = 0; row < high.rows(); ++row) add(row, column, {values(row, column), 0});
    }
  }
  void add(const PreciseTable& values) {
    add(values.high);
    add(values.low);
  }
  auto fields() { return std::tie(high, low); }
};

}  // namespace vorofit
