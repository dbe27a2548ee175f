#pragma once

#include "vorofit/reductions/rows.hpp"

namespace vorofit {

// The weighted mean of each target, and the squares about it. It does not read X.
struct TargetSums {
  static constexpr const char* kName = "target sums";
  static constexpr double kLeastSquares = 1e-270;  // less has underflowed, or soon will
  auto fields() { return std::tie(); }

  struct Result {
    double weight = 0;
    Vector means, squares;
    auto fields() { return std::tie(weight, means, squares); }

    // As in Chan, Golub and LeVeque (1979).
    void merge(const Result& other) {
      if (other.weight == 0) return void(squares += other.squares);  // a NaN is kept
      const double share = other.weight / (weight + other.weight);
      squares += other.squares + weight * share * (other.means - means).cwiseAbs2();
      means += share * (other.means - means);
      weight += other.weight;
    }
  };
  Result over(const Rows& rows) const;
};

// For the total weight of a least-squares fit.
inline void require_weight(double total) {
  if (total == 0) throw NoWeight();
  if (total < TargetSums::kLeastSquares) throw NotFinite();
}

}  // namespace vorofit
