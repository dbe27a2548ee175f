#pragma once

#include "vorofit/matrix/lanes.hpp"

namespace vorofit {

// `count` lines of contiguous numbers, `stride` apart. Not an owner.
template <class Number>
struct LinesOf {
  Number* data = nullptr;
  Index stride = 0;
  Index count = 0;

  Number* operator[](Index line) const { return data + line * stride; }
  LinesOf slice(Index first, Index lines) const { return {(*this)[first], stride, lines}; }
  LinesOf from(Index position) const { return {data + position, stride, count}; }
  operator LinesOf<const double>() const { return {data, stride, count}; }
};
using Lines = LinesOf<const double>;
using MutableLines = LinesOf<double>;

inline Lines columns_of(const Table& table) { return {table.data(), table.rows(), table.cols()}; }
inline MutableLines columns_of(Table& table) { return {table.data(), table.rows(), table.cols()}; }

// Aligned, uninitialised scratch lines. Small ones need no allocation, which would be a good part
// of predicting one row.
class Panel : public MutableLines {
 public:
  Panel(Index lines, Index length) {
    // An odd number of registers a line spreads the lines over the cache's sets.
    stride = (divide_up(length, kLanes) | 1) * kLanes;
    count = lines;
    if (lines * stride > kSmall) large_.resize(lines * stride);
    data = large_.size() > 0 ? large_.data() : small_;
  }
  Panel(const Panel&) = delete;
  Panel& operator=(const Panel&) = delete;

 private:
  static constexpr Index kSmall = 264;
  Vector large_;
  alignas(sizeof(Lanes)) double small_[kSmall];
};

inline void fill(double* line, Index length, double value) {
  for (Index at = 0; at < length; at += kLanes) store(line + at, broadcast(value));
}

inline double sum_line(const double* line, Index length) {
  Lanes total{};
  for (Index at = 0; at < length; at += kLanes) total += load(line + at);
  return sum(total);
}

inline void multiply_lines(const double* left, const double* right, Index length, double* product) {
  for (Index at = 0; at < length; at += kLanes) {
    store(product + at, load(left + at) * load(right + at));
  }
}

inline void add_products(const double* left, const double* right, Index length, double* sums) {
  for (Index at = 0; at < length; at += kLanes) {
    store(sums + at, multiply_add(load(left + at), load(right + at), load(sums + at)));
  }
}

}  // namespace vorofit
