#pragma once

#include <functional>

#include "vorofit/matrix/big_float.hpp"

namespace vorofit {

// L D L' of a symmetric matrix, with ones on the diagonal of L.
struct BigCholesky {
  using Entry = std::function<BigFloat(Index row, Index column, Accumulator&)>;  // row >= column
  class Builder;

  static BigCholesky of(Index size, Entry entry, Index length);

  BigVector solved(BigVector right, Accumulator& sum) const;
  BigFloat inverse_form(BigVector vector, Accumulator& sum) const;  // v' (L D L')^-1 v

  BigTable lower;  // the rows of L, before the diagonal
  BigVector inverse_pivots;
  auto fields() { return std::tie(lower, inverse_pivots); }

 private:
  void substitute(BigVector& vector, Index first, Accumulator& sum) const;
  BigVector over_pivots(const BigVector& vector, Accumulator& sum) const;
};

// Of those rows of a matrix that its caller keeps. It reads no entry that they do not need.
class BigCholesky::Builder {
 public:
  Builder(Index size, Entry entry, Index length)
      : entry_(std::move(entry)), length_(length), sum_(length), substituted_(size) {}

  // What the kept rows leave of the next row's diagonal entry.
  const BigFloat& next_pivot();
  void keep();  // that row

  BigCholesky factor;

 private:
  void catch_up(Index row, Accumulator& sum);

  const Entry entry_;
  const Index length_;
  Accumulator sum_;
  BigTable substituted_;  // L^-1 times each row's entries in the kept columns, as far as known
  Indices kept_;
  Index next_ = 0;
  BigVector multipliers_;
  BigFloat pivot_;
};

}  // namespace vorofit
