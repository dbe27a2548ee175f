#pragma once

#include <functional>

#include "vorofit/solvers/solver.hpp"

namespace vorofit {

// Newton's step for the squared loss, by conjugate gradients. It ends once is_done(the step so far,
// minus the gradient after it, the share of the model's norm of that which is left).
Table solve_normal_equations(
    const Problem& problem, const CurvatureModel& model, const Point& point,
    const std::function<bool(const Table&, const Table&, double)>& is_done);

// For the squared loss with a ridge, where a factor would cost too much. One step is all the way,
// if the recurrence can be trusted.
class ConjugateSteps final : public Solver {
 public:
  ConjugateSteps(const Problem& problem, Point& point, Index most_iterations);

  Gaps plan(const Gaps& goal) override;
  bool step() override;
  Hint hint() const override { return {}; }
  bool polishes() const override {
    return problem_.is_small() && iterations_ < tuning::kPolishingIterations;
  }
  const char* name() const override { return "conjugate-gradients"; }

 private:
  const Model model_;
  const Index most_products_;
  double goal_ = 0;
};

}  // namespace vorofit
