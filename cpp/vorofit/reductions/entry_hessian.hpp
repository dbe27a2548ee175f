#pragma once

#include "vorofit/reductions/loss_sum.hpp"

namespace vorofit {

// The Hessian of a classifier's loss for a few entries of theta, whatever the others are.
struct EntryHessian {
  static constexpr const char* kName = "entry hessian";
  Predictor predictor;
  Indices entries;  // j + k * width, increasing
  bool with_gradient = false;
  auto fields() { return std::tie(predictor, entries, with_gradient); }

  struct Result {
    Table hessian;  // its upper triangle
    LossSum::Result loss = {};
    auto fields() { return std::tie(hessian, loss); }

    void merge(const Result& other) {
      hessian += other.hessian;
      loss.merge(other.loss);
    }
  };
  Result over(const Rows& rows) const;

  static double cycles_per_row(Index entries, Index lines) {
    const auto size = static_cast<double>(entries);
    return size * (size * (lines > 1 ? 1 + 1 / static_cast<double>(lines) : 1) + 40) / 24;
  }
};

}  // namespace vorofit
