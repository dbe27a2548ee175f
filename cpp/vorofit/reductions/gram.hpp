#pragma once

#include "vorofit/reductions/loss_sum.hpp"

namespace vorofit {

// X'DX for each D of a weighting.
struct Gram {
  static constexpr const char* kName = "gram";
  Predictor predictor;
  Weighting weighting = {};
  bool with_gradient = false;
  auto fields() { return std::tie(predictor, weighting, with_gradient); }

  struct Result {
    Table grams;  // side by side, each in its upper triangle
    LossSum::Result loss;
    Table class_sums = {};  // X'D_k 1 for each class k, with softmax's shared weighting
    auto fields() { return std::tie(grams, loss, class_sums); }

    void merge(const Result& other) {
      grams += other.grams;
      loss.merge(other.loss);
      class_sums += other.class_sums;
    }
  };
  Result over(const Rows& rows) const;
};

// The upper triangle of X'X, without a column of ones.
Table gram_matrix(const Matrix& matrix);

}  // namespace vorofit
