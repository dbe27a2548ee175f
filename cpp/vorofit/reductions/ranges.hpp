#pragma once

#include "vorofit/reductions/rows.hpp"

namespace vorofit {

// Over a few rows of X, for each of its columns and then of y's.
struct Ranges {
  struct Result {
    Vector least, greatest, sums, counts;
    Vector exponents;  // the sum of log2 |x|, where x is not 0
    auto fields() { return std::tie(least, greatest, sums, counts, exponents); }

    void merge(const Result& other) {
      least = least.cwiseMin(other.least);
      greatest = greatest.cwiseMax(other.greatest);
      sums += other.sums;
      exponents += other.exponents;
      counts += other.counts;
    }
  };
  Result over(const Rows& rows) const;
};

}  // namespace vorofit
