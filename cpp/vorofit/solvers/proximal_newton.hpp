#pragma once

#include <optional>

#include "vorofit/solvers/lasso.hpp"
#include "vorofit/solvers/solver.hpp"

namespace vorofit {

// For a lasso or elastic net (Lee, Sun and Saunders, 2014). Each step minimises the quadratic model
// of the smooth part, plus the lasso, on a working set of entries (Johnson and Guestrin, 2015).
class ProximalNewton final : public Solver {
 public:
  // A thorough solver reads all rows for each Hessian, and resolves each factor.
  ProximalNewton(const Problem& problem, Point& point, bool is_thorough);

  Gaps plan(const Gaps& goal) override;
  bool step() override;
  Hint hint() const override { return {prefers_hint_ && hessian_ ? &*hessian_ : nullptr}; }
  const char* name() const override { return "proximal-newton"; }
  bool polishes() const override;

 private:
  // Those in use, and up to as many again of those that most want to be.
  Indices choose_entries() const;
  // Sets the Hessian of the entries, or of more, if that form of the subproblem is the cheapest.
  void choose_hessian(const Indices& entries);
  bool may_be_nearly_dependent() const;
  Vector floors(const Indices& entries) const;
  double sweep_cycles(const Indices& entries) const;
  bool can_copy_columns(const Indices& entries) const;
  Cholesky resolved_factor(const Hessian& hessian) const;
  Vector solve_on_hessian() const;
  std::optional<Hessian> block_hessian(const Indices& entries) const;
  Vector solve_without_hessian(Indices& entries);
  void shift_to_least_penalty();
  void update_matrix(const Point& next);

  const bool is_thorough_;
  Softening softening_{problem_.loss};
  std::optional<Hessian> hessian_;
  Table matrix_;  // all of hessian_'s, with the BFGS updates of the steps since
  std::unique_ptr<SparseMatrix> by_column_;
  bool is_reusable_ = false, prefers_hint_ = false;
  double promise_ = kInfinity, distance_ = kInfinity;
  double last_sweeps_ = 0, floor_share_ = 1;
};

}  // namespace vorofit
