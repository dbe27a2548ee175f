#pragma once

#include "vorofit/reductions/rows.hpp"

namespace vorofit {

// Builds a dual point Q from a classifier's probabilities P: W (Q - P) = factor * D X step, where D
// is the curvature at `anchor`, boosts included.
struct Tilt {
  static constexpr const char* kName = "tilt";
  Predictor anchor;
  Table theta;  // gives P
  Indices precise;
  Table step;
  double factor = 1;
  auto fields() { return std::tie(anchor, theta, precise, step, factor); }

  struct Result {
    Table gradient_change;   // X'W (Q - P)
    double divergence = 0;   // at least the sum of w KL(Q || P), if Q is not negative
    double least_ratio = 0;  // of (Q - P) / P
    auto fields() { return std::tie(gradient_change, divergence, least_ratio); }

    void merge(const Result& other) {
      gradient_change += other.gradient_change;
      divergence += other.divergence;
      least_ratio = std::min(least_ratio, other.least_ratio);
    }
  };
  Result over(const Rows& rows) const;
};

}  // namespace vorofit
