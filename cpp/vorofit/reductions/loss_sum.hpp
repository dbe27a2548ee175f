#pragma once

#include "vorofit/matrix/double_double.hpp"
#include "vorofit/reductions/rows.hpp"

namespace vorofit {

// The weighted losses, and their gradient.
struct LossSum {
  static constexpr const char* kName = "loss";
  Predictor predictor;
  bool with_gradient = true;
  auto fields() { return std::tie(predictor, with_gradient); }

  struct Result {
    Vector losses;         // one a target; a classifier's is the first
    Table gradient;        // shaped like theta
    PreciseTable precise;  // its rows for the precise columns, and then the intercept
    double curvature = 0;  // the sum of D, for the logistic loss
    auto fields() { return std::tie(losses, gradient, precise, curvature); }

    void merge(const Result& other) {
      losses += other.losses;
      gradient += other.gradient;
      precise.add(other.precise);
      curvature += other.curvature;
    }
  };
  Result over(const Rows& rows) const;
};

}  // namespace vorofit
