#pragma once

#include "vorofit/solvers/secants.hpp"
#include "vorofit/solvers/solver.hpp"

namespace vorofit {

// L-BFGS that keeps to one orthant a step (Andrew and Gao, 2007), from the centred diagonal. With
// many classes, one of its steps costs far less than a sweep of coordinate descent. It gives up
// early where it is slow, as on nearly dependent columns.
class OrthantWise final : public Solver {
 public:
  OrthantWise(const Problem& problem, Point& point);
  static bool suits(const Problem& problem);

  Gaps plan(const Gaps& goal) override;
  bool step() override;
  Hint hint() const override { return {}; }
  const char* name() const override { return "lbfgs"; }

 private:
  // The diagonal, on the entries that are free to move.
  struct Diagonal final : CurvatureModel {
    void solve(Table& gradient) const override;
    Table means, inverses, free;
  };
  void renew_model();
  // Sets direction_ to `step`, with each entry stopped at 0. Returns its promise.
  double project(const Table& step);

  Diagonal model_;
  Secants secants_;
  Table violations_;
  Index steps_ = 0, next_renewal_ = 0, last_advance_ = 0;
  double promise_ = kInfinity, promise_at_advance_ = kInfinity;
};

}  // namespace vorofit
