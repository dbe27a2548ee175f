#pragma once

#include "vorofit/reductions/entry_hessian.hpp"
#include "vorofit/reductions/loss_sum.hpp"

namespace vorofit {

// A LossSum and an EntryHessian in one round.
struct LossAndEntries {
  static constexpr const char* kName = "loss and entries";
  EntryHessian hessian;
  auto fields() { return std::tie(hessian); }

  struct Result {
    LossSum::Result loss;
    EntryHessian::Result entries;
    auto fields() { return std::tie(loss, entries); }

    void merge(const Result& other) {
      loss.merge(other.loss);
      entries.merge(other.entries);
    }
  };
  Result over(const Rows& rows) const {
    return {LossSum{hessian.predictor}.over(rows), hessian.over(rows)};
  }
};

}  // namespace vorofit
