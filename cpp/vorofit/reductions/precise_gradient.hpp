#pragma once

#include "vorofit/matrix/double_double.hpp"
#include "vorofit/reductions/rows.hpp"

namespace vorofit {

// B'W(B theta - y) to about 32 digits, for the terms B of a basis: what iterative
// refinement needs to get past rounding.
struct PreciseGradient {
  static constexpr const char* kName = "precise gradient";
  PreciseTable theta;
  Transform basis;  // applied without rounding
  auto fields() { return std::tie(theta, basis); }

  struct Result {
    Vector losses;  // one a target
    PreciseTable gradient;
    auto fields() { return std::tie(losses, gradient); }

    void merge(const Result& other) {
      losses += other.losses;
      gradient.add(other.gradient);
    }
  };
  Result over(const Rows& rows) const;
};

}  // namespace vorofit
