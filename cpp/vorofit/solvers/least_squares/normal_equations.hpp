#pragma once

#include "vorofit/matrix/cholesky.hpp"
#include "vorofit/matrix/pencil.hpp"
#include "vorofit/problem/expansion.hpp"
#include "vorofit/reductions/gram.hpp"
#include "vorofit/reductions/hessian_product.hpp"
#include "vorofit/reductions/precise_gradient.hpp"
#include "vorofit/solvers/least_squares/basis.hpp"

namespace vorofit {

// The sums over the terms of a basis that the direct solver asks for: of rows, or of their digest.
class Terms {
 public:
  Terms(Basis basis, Index count, double share)
      : chosen(std::move(basis)), rows(count), error(share) {}
  virtual ~Terms() = default;

  virtual Gram::Result gram() const = 0;  // with the gradient at the targets' centres
  virtual HessianProduct::Result multiply(const Table& directions) const = 0;
  virtual PreciseGradient::Result gradient(const PreciseTable& theta) const = 0;
  virtual Expansion expansion() const { return {chosen.usual_sizes.size(), chosen.basis}; }
  // As term_noises.
  virtual Vector noises(const LeastSquaresObjective& objective, const Vector& norms,
                        double total_weight) const {
    return term_noises(chosen, objective, norms, total_weight);
  }
  // Whether X is known to have no more different rows than this.
  virtual bool has_distinct_rows_within(Index) const { return false; }
  // From coefficients of these terms to those of the chosen basis.
  virtual Table to_basis(Table theta) const { return theta; }

  const Basis chosen;
  const Index rows;    // that each sum reads
  const double error;  // as Problem::data_error
};

// The Gram matrix of some terms, with the ridge of a settled objective, and its factor. Directions
// within `margin` times the noise of the terms are dropped, and so are the `held` terms.
struct NormalEquations {
  NormalEquations(const Terms& given, const LeastSquaresObjective& settled, double margin = 1,
                  const Indices& held = {});

  Index rank() const { return size - size_of(factor->held()) - objective.has_intercept; }
  Table newton_step(const Table& gradient) const;
  // The inverses, for this ridge times each of 1 + factors.
  Pencil pencil(const Vector& factors) const;
  Cholesky::Multiply multiplier() const;
  // With a row for the constant, even if there is none.
  Table padded(Table table) const;

  const Terms& terms;
  const LeastSquaresObjective objective;
  Gram::Result sums;       // at the targets' centres
  const Index last, size;  // the constant's row, and the unknowns
  Expansion expansion;
  double total_weight, noise_margin;
  Vector norms, noises;
  std::optional<Cholesky> factor;
};

}  // namespace vorofit
