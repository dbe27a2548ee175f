#pragma once

#include "vorofit/inference/information.hpp"
#include "vorofit/matrix/pencil.hpp"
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

  const Basis chosen;
  const Index rows;    // that each sum reads
  const double error;  // as Problem::data_error
};

// Through X'X, refined until the coefficients are right to their last digits. The objective is
// settled.
LeastSquaresFit fit_narrow(const Source& source, const LeastSquaresObjective& objective,
                           const LeastSquaresOptions& options);
LeastSquaresFit fit_narrow(const Terms& terms, const LeastSquaresObjective& objective,
                           const LeastSquaresOptions& options);

// Of an unpenalised objective, at its own optimum.
Information least_squares_information(const Source& source, const LeastSquaresObjective& objective);

// The inverses of that objective's Hessian, with its ridge times each of 1 + factors.
Pencil ridge_pencil(const Terms& terms, const LeastSquaresObjective& objective,
                    const Vector& factors);

}  // namespace vorofit
