#pragma once

#include <optional>

#include "vorofit/curvature/model.hpp"
#include "vorofit/reductions/tilt.hpp"

namespace vorofit {

// P comes from rounded scores. About the root of its divergence from the exact P.
double score_rounding(const Problem& problem, const Point& point);

// An upper bound on f - f* from a dual point. For any probabilities Q, with v = X'W(Y - Q),
//
//   f - f*  <=  sum of w KL(Q || P)  +  sum over entries of (penalty + conjugate(v) - v theta).
//
// Q is P tilted by a Newton step on the entries of a Hessian, which gives those entries the v that
// their penalty asks for. The others pay for whatever v they are left with. docs/certificate.md
// derives each term.
class DualBound {
 public:
  // The factor is faithful, and the Hessian has no softening and no raised diagonal. With
  // `moves_all`, conjugate gradients extend the step to every entry in use.
  DualBound(const Problem& problem, const Point& point, const Hessian& hessian,
            const Cholesky& factor, bool moves_all);

  // From the columns' largest entries, without reading the rows.
  double without_pass();
  // Reads the Hessian's rows once, and more only if that may bring it under `wanted`.
  double with_pass(double wanted);

  // The Newton norm of the rounding in the gradient.
  double gradient_noise() const { return gradient_noise_; }

 private:
  enum Role : char { corrected, outside, dependent };

  void assign_roles();
  double estimate_gradient_noise() const;
  // The Newton step that changes the slopes by `pull`.
  Table solve(const Table& pull) const;
  Tilt::Result tilt_by(const Table& step) const;
  double bound_after(const Tilt::Result& tilt, double wanted) const;
  // The slopes of the corrected entries at which Q's tilt by `step` is complete.
  Table wanted_slopes(const Table& step) const;
  double newton_norm(const Table& slopes) const;

  double largest_move(const Table& change) const;
  double inside(double divergence, const Table& step, double leftover, double looseness) const;
  double outside_sum(const Table& slopes, double leftover, const Table& curvatures) const;

  const Problem& problem_;
  const Point& point_;
  const Hessian& hessian_;
  const Cholesky& factor_;
  std::vector<Role> roles_;  // of each entry of theta
  Vector reaches_;           // of each column: at least the root of its curvature
  Vector noises_;            // of each column's gradient
  Table in_use_;             // 1 for the entries that conjugate gradients move; empty without them
  Table inverses_;           // of the Hessian's diagonal, for those of them outside the factor
  Table step_;
  double step_norm_;
  double gradient_noise_;
};

}  // namespace vorofit
