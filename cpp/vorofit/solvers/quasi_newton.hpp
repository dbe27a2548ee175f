#pragma once

#include "vorofit/solvers/schedule.hpp"
#include "vorofit/solvers/secants.hpp"
#include "vorofit/solvers/solver.hpp"

namespace vorofit {

// L-BFGS (Liu and Nocedal, 1989) whose starting matrix is a curvature model, rebuilt when that
// pays. With the full model rebuilt at every step, it is Newton's method. For smooth problems.
class QuasiNewton final : public Solver {
 public:
  // A point without a gradient is a mere guess, which the minimum of a sample may replace.
  QuasiNewton(const Problem& problem, Point& point);

  Gaps plan(const Gaps& goal) override;
  bool step() override;
  Hint hint() const override;
  const char* name() const override { return schedule_.model().exact() ? "newton" : "lbfgs"; }
  bool polishes() const override;

  // For a start, which needs no proof. Returns whether the point seems to meet the goal.
  bool approach(const Gaps& goal, double most_iterations);

 private:
  bool start_from_sample(Index step);
  void find_direction();

  Schedule schedule_;
  Secants secants_;
  Gaps guess_;
  Order order_ = Order::gradient;  // of the next step's point
  double slope_ = 0;
  bool prefers_hint_ = false;
};

// The step for Problem::on_sample that leaves enough rows for a useful fit, or 1.
Index sample_step(const Source& source, Index lines);

}  // namespace vorofit
