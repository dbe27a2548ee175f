#pragma once

#include "vorofit/curvature/model.hpp"

namespace vorofit {

// The true Hessian of some entries, added to a rougher model of them all if there is one.
class ExactModel final : public CurvatureModel {
 public:
  explicit ExactModel(FactoredHessian exact, Model rough = nullptr)
      : exact_(std::move(exact)), rough_(std::move(rough)) {}

  void solve(Table& gradient) const override {
    Table step = exact_.solve(gradient);
    if (rough_) {
      rough_->solve(gradient);
      step += gradient;
    }
    gradient = std::move(step);
  }
  const FactoredHessian* exact() const override { return rough_ ? nullptr : &exact_; }

 private:
  const FactoredHessian exact_;
  const Model rough_;
};

}  // namespace vorofit
