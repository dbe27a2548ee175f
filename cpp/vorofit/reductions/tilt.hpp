#pragma once

#include "vorofit/matrix/double_double.hpp"
#include "vorofit/reductions/rows.hpp"

namespace vorofit {

// Builds a dual point Q from a classifier's probabilities P: W (Q - P) = factor * D X step, where D
// is the curvature at `anchor`, boosts included. A probability that this would change by more than
// kLargestRatio of itself stays as it is. For the squared loss P and Q are fitted values, which may
// be anything, and the divergence is half their weighted squared distance.
struct Tilt {
  static constexpr const char* kName = "tilt";
  static constexpr double kLargestRatio = 0.25;
  Predictor anchor;
  Table theta;  // gives P
  Indices precise;
  Table step;
  double factor = 1;
  Vector
      inverse_diagonal;  // for each row of theta, the largest inverse of a diagonal entry of X'DX
  auto fields() { return std::tie(anchor, theta, precise, step, factor, inverse_diagonal); }

  struct Result {
    Table gradient_change;      // X'W (Q - P)
    PreciseTable precise = {};  // its rows for the precise columns, and then the intercept
    double divergence = 0;      // at least the sum of w KL(Q || P), if Q is not negative
    double least_ratio = 0;     // of (Q - P) / P
    // At least the trace of the part of X'DX that stayed, once all of it is scaled to a unit
    // diagonal.
    double unused_trace = 0;
    auto fields() {
      return std::tie(gradient_change, precise, divergence, least_ratio, unused_trace);
    }

    void merge(const Result& other) {
      gradient_change += other.gradient_change;
      precise.add(other.precise);
      divergence += other.divergence;
      unused_trace += other.unused_trace;
      least_ratio = std::min(least_ratio, other.least_ratio);
    }
  };
  Result over(const Rows& rows) const;
};

}  // namespace vorofit
