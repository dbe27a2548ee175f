#pragma once

#include "vorofit/reductions/rows.hpp"

namespace vorofit {

// X'D_k 1 and (X^2)'D_k 1, with a column for each class k: the second is the Hessian's diagonal.
struct Moments {
  static constexpr const char* kName = "moments";
  Predictor predictor;
  auto fields() { return std::tie(predictor); }

  struct Result {
    Table sums, squares;
    auto fields() { return std::tie(sums, squares); }

    void merge(const Result& other) {
      sums += other.sums;
      squares += other.squares;
    }
  };
  Result over(const Rows& rows) const;
};

// The moments under W, with what else a first look at the rows tells.
struct Census {
  static constexpr const char* kName = "census";
  Index classes = 0;
  bool with_maxima = false;
  bool with_class_weights = true;
  auto fields() { return std::tie(classes, with_maxima, with_class_weights); }

  struct Result {
    Moments::Result moments;
    Vector class_weights;
    Vector maxima;  // of |x| in each column, over rows of any weight
    // For each column, over a few rows: the sum of log2 |x| where x is not 0, and how often that
    // is.
    Vector exponents, nonzeros;
    auto fields() { return std::tie(moments, class_weights, maxima, exponents, nonzeros); }

    void merge(const Result& other) {
      moments.merge(other.moments);
      class_weights += other.class_weights;
      maxima = maxima.cwiseMax(other.maxima);
      exponents += other.exponents;
      nonzeros += other.nonzeros;
    }
  };
  Result over(const Rows& rows) const;
};

}  // namespace vorofit
