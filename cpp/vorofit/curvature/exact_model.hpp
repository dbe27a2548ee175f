#pragma once

#include "vorofit/curvature/model.hpp"

namespace vorofit {

// The true Hessian of some entries, added to a rougher model of them all if there is one.
class ExactModel final : public CurvatureModel {
 public:
  explicit ExactModel(FactoredHessian exact, Model rough = nullptr)
      : exact_(std::move(exact)), rough_(std::move(rough)) {}

  void solve(Table& gradient) const override {
    if (!rough_) return void(gradient = exact_.solve(gradient));
    const Indices& entries = exact_.hessian.entries();
    Vector on_entries = gradient.reshaped()(entries);
    exact_.factor.solve(on_entries);
    rough_->solve(gradient);
    gradient.reshaped()(entries) += on_entries;
    if (exact_.hessian.removes_common_shift()) remove_common_shift(gradient);
  }
  const FactoredHessian* exact() const override { return rough_ ? nullptr : &exact_; }

 private:
  const FactoredHessian exact_;
  const Model rough_;
};

}  // namespace vorofit
