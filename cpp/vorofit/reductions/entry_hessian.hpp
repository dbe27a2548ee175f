#pragma once

#include "vorofit/reductions/rows.hpp"

namespace vorofit {

// The Hessian of a classifier's loss for a few entries of theta, whatever the others are.
struct EntryHessian {
  static constexpr const char* kName = "entry hessian";
  Predictor predictor;
  Indices entries;  // j + k * width, increasing
  auto fields() { return std::tie(predictor, entries); }

  struct Result {
    Table hessian;  // its upper triangle
    auto fields() { return std::tie(hessian); }
    void merge(const Result& other) { hessian += other.hessian; }
  };
  Result over(const Rows& rows) const;

  static double cycles_per_row(Index entries, Index lines) {
    const auto size = static_cast<double>(entries);
    return size * (size * (lines > 1 ? 1 + 1 / static_cast<double>(lines) : 1) + 40) / 24;
  }
};

}  // namespace vorofit
