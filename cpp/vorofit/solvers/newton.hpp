#pragma once

#include <optional>

#include "vorofit/solvers/solver.hpp"

namespace vorofit {

// Newton's method on all rows, for smooth problems that the quasi-Newton solver leaves unproved.
// Every direction of the Hessian is resolved. Where that is too large to factor, the steps come
// from conjugate gradients (Nocedal and Wright, 2006, section 7.1).
class Newton final : public Solver {
 public:
  using Solver::Solver;

  Gaps plan(const Gaps& goal) override;
  bool step() override;
  Hint hint() const override;
  const char* name() const override { return "newton"; }

 private:
  Table truncated_step(const Indices& exact_entries, double forcing) const;

  std::optional<FactoredHessian> exact_;
  Softening softening_{problem_.loss};

  double slope_ = 0, distance_ = 1;
};

}  // namespace vorofit
